"""Every built-in holdout, and which of them a competition has."""

from shortlist.competition.errors import InputError
from shortlist.competition.holdouts.given_splits import GivenSplits
from shortlist.competition.holdouts.holdout import Holdout
from shortlist.competition.holdouts.labelled_rows import LabelledRows
from shortlist.competition.holdouts.last_step import LastStep
from shortlist.competition.holdouts.one_item import OneItem
from shortlist.competition.holdouts.random_share import RandomShare
from shortlist.competition.holdouts.sessions import Sessions
from shortlist.competition.holdouts.time_windows import TimeWindows
from shortlist.competition.spec import Spec

HOLDOUTS: dict[str, type[Holdout]] = {
    "windows": TimeWindows,
    "splits": GivenSplits,
    "last": LastStep,
    "random": RandomShare,
    "session": Sessions,
    "one": OneItem,
    "rows": LabelledRows,
}


def holdout_for(spec: Spec) -> type[Holdout]:
    if spec.holdout:
        return HOLDOUTS[spec.holdout.take]
    if spec.windows or spec.splits:
        return HOLDOUTS["windows" if spec.windows else "splits"]
    raise InputError(f"{spec.name} doesn't say what is hidden. Add [windows] or [holdout].")
