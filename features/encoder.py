"""A pretrained text encoder, by hub name or folder. Needs the neural extra."""

import logging
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from shortlist.competition.arrays import Floats
from shortlist.competition.entities import Entities
from shortlist.competition.errors import InputError
from shortlist.competition.history import Roles
from shortlist.competition.options import Options
from shortlist.features.device import AUTO, working_device
from shortlist.features.stamps import stamp
from shortlist.features.store import Store
from shortlist.features.text import plain_texts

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
        if len(texts) > self.max_texts:
            raise InputError(
                f"{len(texts):,} item texts are more than max_texts, {self.max_texts:,}. "
                "Raise that setting if you have a GPU or the time."
            )
        return self.encode(texts.tolist(), store, device)[rows]

    def encode(self, texts: list[str], store: Store, device: str = AUTO) -> Floats:
        """(texts, size) mean-pooled vectors of unit length."""
        device = working_device(device)

        def run() -> Floats:
            logger.info("encoding %s texts with %s", f"{len(texts):,}", self.encoder)
            model = _load(self.encoder, self.max_tokens, device, repr(self.identity))
            vectors = model.encode(texts, normalize_embeddings=True, show_progress_bar=False)
            return np.asarray(vectors, np.float32)

        return store.fetch("encoded", (self.identity, device, texts), run)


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
    return model
