"""The interface of a blend of prediction files, as made by `blend` and `submit`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import pandas as pd

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.lists import IdLists
from shortlist.features.matrix.best import Best

# Sets of rows, each with its own weights for the members. Together they cover every row.
RowWeights: TypeAlias = Sequence[tuple[Ints, list[float]]]


@dataclass(frozen=True)
class MemberFile:
    """One member's file. It is read on demand, so that only one is in memory at a time."""

    name: object
    read: Callable[[], IdLists]
    # If its run stores scores beside the file, this reads them, a block of rows at a time.
    read_scores: Callable[[], Iterable[IdLists]] | None = None


class FileBlend(ABC):
    """The members' predictions for one split."""

    users: pd.Index  # (rows,) the requests' ids
    ids: pd.Index  # what the item numbers stand for

    @property
    @abstractmethod
    def widths(self) -> list[int]:
        """About how many entries each member has for a row."""

    @abstractmethod
    def alone(self) -> list[IdLists]:
        """Each member's own predictions."""

    @abstractmethod
    def blended(self, weights: RowWeights) -> IdLists: ...

    @abstractmethod
    def best_weights(self, rows: Ints, truth: IdLists) -> list[float]:
        """The weights that score best on these rows, whose labels `truth` has in the same order."""

    @abstractmethod
    def similarity(self) -> Floats:
        """(members, members) how alike their predictions are. Identical ones give 1."""

    def kept_scores(
        self, weights: RowWeights, blended: IdLists
    ) -> Iterator[tuple[Ints, Best]] | None:
        """Blocks of rows with the scores to store beside `blended`, or None if there are none."""
        return None
