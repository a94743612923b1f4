"""A hash of data by its content, the same in every process."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel
from scipy import sparse

# Marks a dataclass's field that counts only where it is set, so that older data keeps its hash.
OPTIONAL = {"optional": True}


def fingerprint(*values: object) -> str:
    digest = hashlib.sha256()
    for chunk in _chunks(values):
        digest.update(b"%d:" % len(chunk))
        digest.update(chunk)
    return digest.hexdigest()[:32]


def _chunks(value: object) -> Iterator[bytes | memoryview]:
    yield type(value).__name__.encode()
    if value is None or isinstance(value, str | int | float):
        yield repr(value).encode()
    elif isinstance(value, BaseModel):
        # So that a key added by a later release leaves the fingerprint as it was.
        yield value.model_dump_json(exclude_defaults=True).encode()
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}".encode()
        yield np.ascontiguousarray(value).ravel().view(np.uint8).data
    elif isinstance(value, pd.Index | pa.Array):
        yield repr(value.tolist()).encode()
    else:
        parts = _parts(value)
        yield b"%d" % len(parts)
        for part in parts:
            yield from _chunks(part)


def _parts(value: object) -> list[object]:
    if isinstance(value, pd.Categorical):
        return [value.categories, value.codes]
    if isinstance(value, sparse.csr_array):
        return [value.shape, value.indptr, value.indices, value.data]
    if is_dataclass(value):
        parts = [(getattr(value, field.name), field.metadata) for field in fields(value)]
        return [part for part, marks in parts if part is not None or marks != OPTIONAL]
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, list | tuple):
        return list(value)
    raise TypeError(f"no fingerprint for {type(value).__name__}")
