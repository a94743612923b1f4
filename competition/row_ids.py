"""The ids of a track with several targets, which has a row `USER_KIND` for each user and kind."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Ints


def join_row_ids(users: pd.Index, kind: str) -> pd.Index:
    return users + f"_{kind}"


def split_row_ids(rows: pd.Index, kinds: Collection[str]) -> tuple[pd.Index, Ints]:
    """Each row's user, and the position of its kind in `kinds`: -1 if it ends in none of them."""
    position = np.full(len(rows), -1, np.int8)
    # The longest name comes last and wins, as `add_cart` also ends in `cart`.
    for number, kind in sorted(enumerate(kinds), key=lambda pair: len(pair[1])):
        position[rows.str.endswith(f"_{kind}")] = number
    ending = f"_({'|'.join(map(re.escape, kinds))})$"
    return rows.str.replace(ending, "", regex=True), position
