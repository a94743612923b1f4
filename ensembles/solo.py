"""One generator on its own, with popularity for the users it can't serve."""

from collections.abc import Mapping
from dataclasses import dataclass

from shortlist.competition.task import Requests
from shortlist.ensembles.list_maker import ListMaker, Members
from shortlist.ensembles.pool import propose
from shortlist.models.generator import Generator


@dataclass(frozen=True)
class Solo:
    generator: Generator
    depth: int  # how many items a list needs
    list_makers: Mapping[str, ListMaker]

    def members(self, requests: Requests, tracks: list[str]) -> dict[str, Members]:
        generator, users = self.generator, requests.users
        best = propose(generator.scores(users), self.depth, requests, generator.history)
        return {
            track: Members(
                {generator.name: maker.ranking(generator.name, best, users)},
                maker.popular(requests),
                maker.usual_lengths(requests),
            )
            for track, maker in self.list_makers.items()
            if track in tracks
        }
