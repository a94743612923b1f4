"""One generator on its own, with popularity for the users it can't serve."""

from collections.abc import Mapping
from dataclasses import dataclass

from shortlist.competition.requests import Requests
from shortlist.ensembles.list_maker import ListMaker, Members
from shortlist.ensembles.pool import allowed_pairs, propose
from shortlist.ensembles.probabilities import squashed
from shortlist.models.generator import Generator


@dataclass(frozen=True)
class Solo:
    generator: Generator
    depth: int  # how many items a list needs
    list_makers: Mapping[str, ListMaker]

    def members(self, requests: Requests, tracks: list[str]) -> dict[str, Members]:
        generator, users = self.generator, requests.users
        scores = generator.answer(requests)
        depth = max(self.depth, *(self.list_makers[track].kept for track in tracks))
        best = propose(scores, depth, requests, generator.history)

        def members(maker: ListMaker) -> Members:
            probabilities = {}
            if maker.rates is not None and requests.allowed is not None:
                own = squashed(scores.at(*allowed_pairs(requests.allowed)))
                probabilities = maker.probabilities(requests, {generator.name: own})
            ranking = maker.ranking(generator.name, best.first(max(self.depth, maker.k)), users)
            popular, lengths = maker.popular(requests), maker.usual_lengths(requests)
            kept = best if maker.kept else None
            return Members({generator.name: ranking}, popular, lengths, probabilities, {}, kept)

        return {track: members(self.list_makers[track]) for track in tracks}
