"""A hash of data by its content, the same in every process."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel
from scipy import sparse


@dataclass(frozen=True)
class Tagged:
    """Parts, or bytes, that are hashed under `tag` and not under the name of a class."""

    tag: str
    content: list[object] | bytes


def fingerprint(*values: object) -> str:
    digest = hashlib.sha256()
    for chunk in _chunks(values):
        digest.update(b"%d:" % len(chunk))
        digest.update(chunk)
    return digest.hexdigest()[:32]


def _chunks(value: object) -> Iterator[bytes | memoryview]:
    yield (value.tag if isinstance(value, Tagged) else type(value).__name__).encode()
    if isinstance(value, Tagged):
        value = value.content
    if isinstance(value, bytes):
        yield value
    elif value is None or isinstance(value, str | int | float):
        yield repr(value).encode()
    elif isinstance(value, BaseModel):
        yield value.model_dump_json().encode()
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
        return [getattr(value, field.name) for field in fields(value)]
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, list | tuple):
        return list(value)
    raise TypeError(f"no fingerprint for {type(value).__name__}")
