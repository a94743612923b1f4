"""A hash of data by its content, the same in every process."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass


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
    elif isinstance(value, list | tuple):
        yield from _chunks_of_parts(value)
    elif is_dataclass(value):
        yield from _chunks_of_parts([getattr(value, field.name) for field in fields(value)])
    elif isinstance(value, Mapping):
        yield from _chunks_of_parts(list(value.items()))
    else:
        yield from _chunks_of_library_type(value)


def _chunks_of_parts(parts: Sequence[object]) -> Iterator[bytes | memoryview]:
    yield b"%d" % len(parts)
    for part in parts:
        yield from _chunks(part)


def _chunks_of_library_type(value: object) -> Iterator[bytes | memoryview]:
    # Imported here, so that a command which hashes only plain values needn't wait for them.
    import numpy as np
    import pandas as pd
    import pyarrow as pa
    from pydantic import BaseModel
    from scipy import sparse

    if isinstance(value, BaseModel):
        yield value.model_dump_json().encode()
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}".encode()
        yield np.ascontiguousarray(value).ravel().view(np.uint8).data
    elif isinstance(value, pd.Index | pa.Array):
        yield repr(value.tolist()).encode()
    elif isinstance(value, pd.Categorical):
        yield from _chunks_of_parts([value.categories, value.codes])
    elif isinstance(value, sparse.csr_array):
        yield from _chunks_of_parts([value.shape, value.indptr, value.indices, value.data])
    else:
        raise TypeError(f"no fingerprint for {type(value).__name__}")
