"""Every built-in holdout, and which of them a competition has."""

from shortlist.competition.competition import Competition, Track
from shortlist.competition.errors import InputError
from shortlist.competition.holdouts.given_splits import GivenSplits
from shortlist.competition.holdouts.holdout import Holdout
from shortlist.competition.holdouts.last_step import LastStep
from shortlist.competition.holdouts.random_share import RandomShare
from shortlist.competition.holdouts.sessions import Sessions
from shortlist.competition.holdouts.time_windows import TimeWindows

HOLDOUTS: dict[str, type[Holdout]] = {
    "windows": TimeWindows,
    "splits": GivenSplits,
    "last": LastStep,
    "random": RandomShare,
    "session": Sessions,
}


def holdout_of(competition: Competition, track: Track | None = None) -> Holdout:
    """Tracks share one, and so its folds, unless given candidates add items to theirs."""
    offered = None if track is None or track.candidates is None else track.candidates.ids
    key = track.name if track and offered is not None else None
    if key not in competition.holdouts:
        competition.holdouts[key] = _kind(competition)(competition, offered)
    return competition.holdouts[key]


def _kind(competition: Competition) -> type[Holdout]:
    spec = competition.spec
    if competition.own_holdout:
        return competition.own_holdout
    if spec.holdout:
        return HOLDOUTS[spec.holdout.take]
    if spec.windows or spec.splits:
        return HOLDOUTS["windows" if spec.windows else "splits"]
    raise InputError(f"{spec.name} doesn't say what is hidden. Add [windows] or [holdout].")
