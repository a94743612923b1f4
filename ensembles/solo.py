"""One generator on its own, with popularity for the users it can't serve."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from shortlist.competition.arrays import NO_ITEM, Ints
from shortlist.ensembles.target import Lists, Target
from shortlist.models.generator import Generator


@dataclass(frozen=True)
class Solo:
    generator: Generator
    targets: Mapping[str, Target]

    def recommend(self, users: Ints, tracks: Sequence[str], *, every_model: bool) -> list[Lists]:
        name, targets = self.generator.name, [self.targets[track] for track in tracks]
        items = self.generator.propose(users, max(target.depth for target in targets))
        tops = [target.answer(name, items[:, : target.depth], users) for target in targets]
        return [
            Lists(target.filled({name: top}, users), unserved=int(np.sum(top[:, 0] == NO_ITEM)))
            for target, top in zip(targets, tops, strict=True)
        ]
