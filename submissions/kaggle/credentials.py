"""The secrets that Kaggle's answers could quote, and text with those hidden."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, urlsplit

SECRET_NAME = re.compile("key|token|signature", re.IGNORECASE)
WORD = re.compile(r"[\w.~+/=%\\-]+")
# A word that shares this many letters in a row with a secret is that secret, cut short or escaped.
PIECE = 10


def secrets_in(config: Mapping[str, Any]) -> Iterator[str]:
    """Of the client's configuration, and of the environment, which it may not have read yet."""
    yield from _named(config)
    yield from _named({name: text for name, text in os.environ.items() if "KAGGLE_" in name})


def secrets_sent(request: Any) -> Iterator[str]:
    """These include what only the client knows, such as the token that renews another."""
    yield request.headers.get("Authorization", "").partition(" ")[2]
    yield from _named(dict(parse_qsl(urlsplit(request.url).query)))
    with suppress(TypeError, ValueError):
        yield from _named(json.loads(request.body))


def hide(text: str, secrets: Iterable[str]) -> str:
    pieces: set[str] = set()
    for secret in filter(None, map(str.strip, sorted(secrets, key=len, reverse=True))):
        text = text.replace(secret, "***")
        pieces.update(secret[at : at + PIECE] for at in range(len(secret) - PIECE + 1))

    def hidden(word: re.Match[str]) -> str:
        own = (word[0][at : at + PIECE] for at in range(len(word[0])))
        return word[0] if pieces.isdisjoint(own) else "***"

    return WORD.sub(hidden, text)


def _named(values: Mapping[str, Any]) -> list[str]:
    return [str(value) for name, value in values.items() if value and SECRET_NAME.search(name)]
