"""What is sampled from one training fold, for the rankers, the blend and the leak audit."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Floats
from shortlist.competition.fold import Fold
from shortlist.ensembles.examples import Sample
from shortlist.features.feature import Pairs

# So many of the first samples keep all that was `gathered` for them.
PROBED_BLOCKS = 3


@dataclass(frozen=True)
class TrainingRows:
    """A sample of one fold's candidates, with their labels."""

    samples: list[Sample]  # one for each block of `sampled`
    sampled: Fold  # the requests, in random order, with their labels
    # So many of the first requests have blocks of their own, which can be held out for the blend.
    for_blend: int
    hindsight: Floats  # (items,) the offsets' log-odds of the real sales, less the forecast's

    @property
    def blend_fold(self) -> Fold:
        return self.sampled.take(np.arange(self.for_blend))

    @property
    def positives(self) -> int:
        return sum(sample.positives for sample in self.samples)

    def probed(self, most: int) -> tuple[Pairs, sparse.csr_array]:
        """All the candidates of up to `most` requests, and their (requests, items) labels."""
        blocks = [sample.gathered for sample in self.samples if sample.gathered is not None]
        *firsts, count = np.cumsum([0, *(len(block.users) for block in blocks)]).tolist()
        row = np.concatenate([first + b.row for first, b in zip(firsts, blocks, strict=True)])
        fold = self.sampled.take(np.arange(min(count, most)))
        requests = replace(fold.requests, allowed=None)
        pairs = Pairs(requests, row, np.concatenate([block.item for block in blocks]))
        return pairs.take(row < most), fold.labels


TrainingFold = tuple[Fold, TrainingRows]
