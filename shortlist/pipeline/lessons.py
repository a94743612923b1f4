"""What one fold teaches one audience's rankers and blend."""

from dataclasses import dataclass

import pandas as pd
from scipy import sparse

from shortlist.competition.holdouts.holdout import Fold
from shortlist.competition.spec import Audience
from shortlist.competition.task import Queries, Task
from shortlist.ensembles.examples import Sample


@dataclass(frozen=True)
class Lesson:
    fold: Fold
    task: Task
    audience: Audience
    samples: list[Sample]  # one for each block of the fold's queries, which are in random order
    # The first few blocks. In the latest fold, the blend learns from them and no ranker does.
    kept: list[Queries]
    kept_rows: pd.Index  # their ids
    kept_labels: sparse.csr_array  # (their rows, items)

    @property
    def kept_blocks(self) -> int:
        return len(self.kept)

    @property
    def positives(self) -> int:
        return sum(sample.positives for sample in self.samples)
