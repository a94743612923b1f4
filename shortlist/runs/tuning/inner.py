"""Score a recipe on folds 1 and up. Fold 0 is never scored."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from shortlist.competition.errors import InputError
from shortlist.competition.metrics.scoring import Score
from shortlist.competition.track import Track
from shortlist.outputs.registry import output_of
from shortlist.pipeline.evaluate import evaluate
from shortlist.pipeline.job import Job
from shortlist.runs.comparing.luck import difference, seed_noise_of

INNER_FOLDS = 1, 2
MOST_ROWS = 5000  # of each fold


@dataclass(frozen=True)
class InnerScore:
    track: Track
    folds: list[Score]

    @classmethod
    def of(cls, job: Job, track: Track, numbers: Sequence[int] = INNER_FOLDS) -> Self:
        folds = []
        for fold in numbers:
            if truth := job.competition.folds(track).truth(fold):
                lists = evaluate(job, [track], fold, MOST_ROWS)[track.name].lists
                truth = truth.reindex(lists.users)
                folds.append(output_of(track).score(lists, truth, track.spec.skip_empty))
        if not folds:
            raise InputError(
                f"the log holds no inner fold with {track.name}'s users. "
                "It is too short to cut one before the validation fold."
            )
        return cls(track, folds)

    @property
    def value(self) -> float:
        return float(np.concatenate([fold.per_user for fold in self.folds]).mean())

    def luck(self, other: "InnerScore") -> float:
        """The 95% margin of error of the gap to another recipe, as `compare` computes it."""
        swing = seed_noise_of(self.track)
        gaps = [difference([a], [b], swing) for a, b in zip(other.folds, self.folds, strict=True)]
        margins = [gap.users * (gap.high - gap.difference) for gap in gaps]
        return float(np.linalg.norm(margins)) / sum(gap.users for gap in gaps)
