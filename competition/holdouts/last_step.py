"""The competition hid each user's next event or basket."""

from dataclasses import replace

from shortlist.competition.history import History
from shortlist.competition.holdouts.cut import Cut
from shortlist.competition.holdouts.holdout import Holdout
from shortlist.competition.spec import Spec


class LastStep(Holdout):
    max_folds = 4
    simulates_cold_start = True

    @classmethod
    def check(cls, spec: Spec) -> None:
        spec.require_order()
        spec.require_seen_users()

    @property
    def test_name(self) -> str:
        return "each user's next step"

    def cut(self, history: History, number: int) -> Cut | None:
        """A user's only step stays known. Where only some kinds count, it is the last of those."""
        events, sequences = history.events, history.sequences
        steps_ago = sequences.by_event()
        last = sequences.latest_step(events.user, self.scored(history, events))
        last[last >= sequences.steps - 1] = -1
        if not (hidden := steps_ago == last[events.user]).any():
            return None
        name = f"each user's step {number + 1} from the end" if number else "each user's last step"
        known = replace(history, events=events.take(steps_ago > last[events.user]))
        return Cut.of(name, known, events.take(hidden))
