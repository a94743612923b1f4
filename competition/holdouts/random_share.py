"""The competition hid a random share of the pairs of a user and an item."""

from shortlist.competition.arrays import Ints
from shortlist.competition.history import History
from shortlist.competition.holdouts.draws import id_hashes, uniform
from shortlist.competition.holdouts.fold import Fold
from shortlist.competition.holdouts.holdout import Holdout


class RandomShare(Holdout):
    makes_newcomers = True

    @property
    def share(self) -> float:
        spec = self.data.spec.holdout
        assert spec
        assert spec.share
        return spec.share

    @property
    def test_name(self) -> str:
        return f"a hidden {self.share:.0%} of the pairs"

    def cut(self, history: History, number: int) -> Fold | None:
        return cut_share(history, self.share, number)


def cut_share(history: History, share: float, number: int, *apart: Ints) -> Fold | None:
    """The events of one pair are hidden together, unless the (events,) `apart` tell them apart."""
    events = history.events
    users, items = id_hashes(history.users.ids), id_hashes(history.items.ids)
    hidden = uniform(number, users[events.user], items[events.item], *apart) < share
    if hidden.all() or not hidden.any():
        return None
    name = f"a random {share:.0%} of the pairs" + f", draw {number + 1}" * bool(number)
    return Fold.hiding(name, history, hidden)
