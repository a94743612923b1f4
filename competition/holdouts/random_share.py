"""The competition hid a random share of the pairs of a user and an item."""

from shortlist.competition.arrays import Ints
from shortlist.competition.fold import Fold
from shortlist.competition.history import History
from shortlist.competition.holdouts.cut import Cut
from shortlist.competition.holdouts.draws import id_hashes, uniform
from shortlist.competition.holdouts.holdout import Holdout
from shortlist.competition.spec import Spec
from shortlist.competition.table_specs import require


class RandomShare(Holdout):
    keys = ("share",)
    simulates_cold_start = True

    @classmethod
    def check(cls, spec: Spec) -> None:
        assert spec.holdout
        require(spec.holdout.share, 'holdout: take = "random" needs `share`, such as 0.2.')
        for name, track in spec.tracks.items():
            require(
                track.groups or not (track.repeats or track.only_repeats),
                f'tracks.{name} asks for repeats, but holdout.take = "random" hides only pairs '
                "that the history lacks. Remove `repeats` and `only_repeats`.",
            )

    @property
    def share(self) -> float:
        spec = self.data.spec.holdout
        assert spec
        assert spec.share
        return spec.share

    @property
    def test_name(self) -> str:
        return f"a hidden {self.share:.0%} of the pairs"

    def cut(self, history: History, number: int) -> Cut | None:
        return cut_share(history, self.share, number)


def cut_share(history: History, share: float, number: int, *apart: Ints) -> Cut | None:
    """The events of one pair are hidden together, unless the (events,) `apart` tell them apart."""
    events = history.events
    users, items = id_hashes(history.users.ids), id_hashes(history.items.ids)
    hidden = uniform(number, users[events.user], items[events.item], *apart) < share
    if hidden.all() or not hidden.any():
        return None
    name = f"a random {share:.0%} of the pairs" + f", draw {number + 1}" * bool(number)
    return Fold.hiding(name, history, hidden)
