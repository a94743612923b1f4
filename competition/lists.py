"""Users with a list of ids each: the shape of a submission and of its truth."""

from dataclasses import dataclass

import pandas as pd

from competition.arrays import Ints


@dataclass(frozen=True)
class IdLists:
    """User `users[r]` has the ids `ids[codes[offsets[r]:offsets[r + 1]]]`, in that order."""

    users: pd.Index  # (users,) distinct text
    offsets: Ints  # (users + 1,)
    codes: Ints  # (entries,)
    ids: pd.Index  # distinct text, in any order

    def __len__(self) -> int:
        return len(self.users)
