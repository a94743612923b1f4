"""A pretrained text encoder, by hub name or folder. Needs the neural extra."""

import logging
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.entities import Entities
from shortlist.competition.errors import InputError
from shortlist.competition.history import Roles
from shortlist.competition.options import Options
from shortlist.features.device import AUTO, working_device
from shortlist.features.matrix.groupwise import find_keys
from shortlist.features.stamps import stamp
from shortlist.features.store import Store
from shortlist.features.text import plain_texts

# About this many tokens make a batch on the CPU.
BATCH_TOKENS = 192
MANY_TEXTS = 500  # which take long enough to be announced

logger = logging.getLogger("shortlist")


class EncoderSettings(Options):
    encoder: str = Field("google-bert/bert-base-chinese", min_length=1)
    """A Hugging Face name or a folder."""
    max_tokens: int = Field(64, ge=8)
    """Tokens read from each text."""
    max_texts: PositiveInt = 20_000
    """A catalogue with more distinct texts is refused."""

    @property
    def folders(self) -> list[Path]:
        """The encoder's folder, unless it comes from the hub, where a name is `owner/model`."""
        path = Path(self.encoder)
        local = path.exists() or self.encoder.startswith((".", "/")) or len(path.parts) > 2
        return [path] if local else []

    @property
    def identity(self) -> object:
        """The cache key of the encoder's vectors."""
        return self.encoder, self.max_tokens, [stamp(folder) for folder in self.folders]

    def encode_items(self, items: Entities, roles: Roles, store: Store, device: str) -> Floats:
        """(items, size). The `audience` text comes first, as long texts are truncated."""
        columns = sorted(items.text, key=lambda name: name != roles.meant_for)
        rows, texts = pd.Index(plain_texts(items, columns)).factorize(sort=True)
        self.check_count(len(texts))
        return self.encode(texts.tolist(), store, device)[rows]

    def check_count(self, texts: int) -> None:
        if texts > self.max_texts:
            raise InputError(
                f"{texts:,} texts are more than max_texts, {self.max_texts:,}. "
                "Raise that setting if you have a GPU or the time."
            )

    def encode(self, texts: list[str], store: Store, device: str = AUTO) -> Floats:
        """(texts, size) vectors of unit length. No text is encoded twice.

        The store holds numbered lots of vectors. They are searched in turn, and the texts that
        none of them has become the next lot.
        """
        device, identity = working_device(device), self.identity
        wanted = np.array(texts or [""], object)  # even no text needs the vectors' size
        keys, left = pd.util.hash_array(wanted), np.arange(len(wanted))

        def new_lot() -> tuple[Ints, Floats]:
            new, first = np.unique(keys[left], return_index=True)
            level = logging.INFO if len(new) >= MANY_TEXTS else logging.DEBUG
            logger.log(level, "encoding %s texts with %s", f"{len(new):,}", self.encoder)
            model = _load(self.encoder, self.max_tokens, device, repr(identity))
            return new, _encoded(model, wanted[left[first]], device)

        rows, vectors = list[Ints](), list[Floats]()
        while len(left):
            known, own = store.fetch("encoded", (identity, device, len(rows)), new_lot)
            at = find_keys(known, keys[left])
            found = at < len(known)
            rows.append(left[found])
            vectors.append(own[at[found]])
            left = left[~found]
        return np.vstack(vectors)[np.argsort(np.concatenate(rows))][: len(texts)]


def _encoded(model: Any, texts: NDArray[np.object_], device: str) -> Floats:
    """On the CPU, a text's batch has a shape that depends on that text alone.

    Rounding varies with the shape, and a vector mustn't depend on what was encoded beside it.
    """
    encode = partial(model.encode, normalize_embeddings=True, show_progress_bar=False)
    if device != "cpu":
        return np.asarray(encode(texts.tolist()), np.float32)
    tokens = (model.tokenizer(t, truncation=True, max_length=model.max_seq_length) for t in texts)
    lengths = np.array([len(own["input_ids"]) for own in tokens])
    vectors = []
    for length in np.unique(lengths):
        own, size = texts[lengths == length], BATCH_TOKENS // (length + 1) + 1
        whole_batches = np.resize(own, len(own) + -len(own) % size).tolist()
        vectors.append(encode(whole_batches, batch_size=int(size))[: len(own)])
    return np.vstack(vectors)[np.argsort(np.argsort(lengths, kind="stable"))]


@lru_cache(maxsize=1)
def _load(name: str, max_tokens: int, device: str, _identity: str) -> Any:
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging as transformers_logging

    # Loading a plain BERT lists the weights of its training heads, which no encoder uses.
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()

    try:
        model = SentenceTransformer(name, device=device)
    except (OSError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"encoder {name!r} can't be loaded: {reason} Name a model on the hub or a folder."
        ) from None
    model.max_seq_length = min(max_tokens, model.max_seq_length or max_tokens)
    # Some weights are published in 16 bits, which most CPUs compute many times slower.
    return model.float() if device == "cpu" else model
