"""One generator on its own, with popularity for the users it can't serve."""

from collections.abc import Mapping
from dataclasses import dataclass

from shortlist.competition.task import Queries
from shortlist.ensembles.pool import propose
from shortlist.ensembles.target import Members, Target
from shortlist.models.generator import Generator


@dataclass(frozen=True)
class Solo:
    generator: Generator
    depth: int  # how many items a list needs
    targets: Mapping[str, Target]

    def members(self, queries: Queries, tracks: list[str]) -> dict[str, Members]:
        generator, users = self.generator, queries.users
        best = propose(generator.scores(users), self.depth, queries, generator.history)
        return {
            track: Members(
                {generator.name: target.ranking(generator.name, best, users)},
                target.popular(queries),
                target.usual_lengths(queries),
            )
            for track, target in self.targets.items()
            if track in tracks
        }
