"""The competition hid each user's next event or basket."""

from shortlist.competition.history import History
from shortlist.competition.holdouts.holdout import Fold, Holdout


class LastStep(Holdout):
    max_folds = 4

    @property
    def test_name(self) -> str:
        return "each user's next step"

    def cut(self, history: History, number: int) -> Fold | None:
        """A user's only step stays known, as every test user has a history."""
        events, sequences = history.events, history.sequences
        hidden = (sequences.by_event() == 0) & (sequences.steps > 1)[events.user]
        if not hidden.any():
            return None
        name = f"each user's step {number + 1} from the end" if number else "each user's last step"
        return Fold.hiding(name, history, hidden)
