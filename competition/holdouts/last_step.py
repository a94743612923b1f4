"""The competition hid each user's next event or basket."""

from dataclasses import replace

from shortlist.competition.history import History
from shortlist.competition.holdouts.fold import Fold
from shortlist.competition.holdouts.holdout import Holdout


class LastStep(Holdout):
    max_folds = 4
    makes_newcomers = True

    @property
    def test_name(self) -> str:
        return "each user's next step"

    def cut(self, history: History, number: int) -> Fold | None:
        """A user's only step stays known. Where only some kinds count, it is the last of those."""
        events, sequences = history.events, history.sequences
        steps_ago = sequences.by_event()
        last = sequences.latest_step(events.user, self.scored(history, events))
        last[last >= sequences.steps - 1] = -1
        if not (hidden := steps_ago == last[events.user]).any():
            return None
        name = f"each user's step {number + 1} from the end" if number else "each user's last step"
        known = replace(history, events=events.take(steps_ago > last[events.user]))
        return Fold.of(name, known, events.take(hidden))
