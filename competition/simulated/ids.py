"""Random hexadecimal ids, made without a loop."""

import numpy as np
import pandas as pd
import pyarrow as pa

from shortlist.competition.arrays import Ints
from shortlist.competition.text import text_index


def random_bytes(rng: np.random.Generator, count: int, width: int) -> Ints:
    return rng.integers(256, size=(count, width), dtype=np.uint8)


def hex_ids(rows: Ints) -> pd.Index:
    """One id for each row of bytes."""
    digits = np.frombuffer(rows.tobytes().hex().encode(), f"S{2 * rows.shape[1]}")
    return text_index(pa.array(digits, pa.binary()).cast(pa.large_string()))
