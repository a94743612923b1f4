"""A blend under a metric of pairs: the weighted mean of the members' probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.lists import IdLists
from shortlist.runs.blending.fusion import as_submitted
from shortlist.submissions.read import read_predictions
from shortlist.submissions.slots import ListRules
from shortlist.submissions.sources import FileOrTable


@dataclass(frozen=True)
class Average:
    rules: ListRules
    pairs: IdLists  # those that are asked
    members: Floats  # (members, pairs) from 0 to 1

    @classmethod
    def read(cls, files: Sequence[FileOrTable], rules: ListRules, users: pd.Index) -> Self:
        assert rules.candidates is not None
        pairs, members = rules.candidates.reindex(users), []
        for file in files:
            lists = read_predictions(file, rules.competition, rules.track, rules.split)
            scores = as_submitted(file, lists, rules.track.metric, pairs=pairs).scores
            assert scores is not None
            # Where only their order counts, a member may give any numbers.
            if ((scores < 0) | (scores > 1)).any():
                scores = pd.Series(scores).rank(pct=True).to_numpy()
            members.append(scores)
        return cls(rules, pairs, np.array(members, float))

    @property
    def users(self) -> pd.Index:
        return self.pairs.users

    @property
    def widths(self) -> list[int]:
        """How many pairs a row has, on average."""
        return [len(self.pairs.codes) // len(self.pairs) + 1]

    def alone(self) -> list[IdLists]:
        return [replace(self.pairs, scores=scores) for scores in self.members]

    def blended(self, parts: Sequence[tuple[Ints, list[float]]]) -> IdLists:
        """Each part's rows are averaged with its own weights."""
        by_row = np.zeros((len(self.pairs), len(self.members)))
        for rows, weights in parts:
            by_row[rows] = weights
        scores = (by_row[self.pairs.rows] * self.members.T).sum(axis=1)
        return replace(self.pairs, scores=scores.clip(0, 1))
