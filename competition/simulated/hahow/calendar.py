"""The competition's year. Days count from 1 January 2021 in Taipei, and may be fractions."""

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats
from shortlist.competition.simulated.cells import hex_ids, random_bytes

DAYS = 365
VALIDATION_START = 243
TEST_START = 304
DAY_ZERO = 18_628  # in days since 1970
_HOURS_AHEAD_OF_UTC = 8


def object_ids(rng: np.random.Generator, created: Floats) -> pd.Index:
    """MongoDB ObjectIds: four bytes of Unix seconds, then eight random ones."""
    seconds = (DAY_ZERO + created) * 86_400 - _HOURS_AHEAD_OF_UTC * 3_600
    stamp = seconds.astype(">u4").view(np.uint8).reshape(-1, 4)
    return hex_ids(np.hstack([stamp, random_bytes(rng, len(created), 8)]))


def timestamps(days: Floats) -> pd.DatetimeIndex:
    return pd.to_datetime(DAY_ZERO + days, unit="D")
