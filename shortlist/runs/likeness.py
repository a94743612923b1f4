"""How alike two sets of predictions are, from 0 to 1. It needs no labels.

Lists are as alike as they overlap, with the top places counting most. For probabilities of pairs,
it is Spearman's correlation.
"""

from collections.abc import Sequence

from shortlist.competition.arrays import Floats
from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.competition.spec import Split
from shortlist.competition.track import Track
from shortlist.runs.blending.members import read_members
from shortlist.runs.outdated import require_current, validation_for
from shortlist.runs.predictions import Predictions
from shortlist.submissions.slots import ListRules


def likeness(
    entries: Sequence[Predictions], competition: Competition, track: Track
) -> tuple[Floats, Split]:
    """(entries, entries) of the submissions or, unless all have one, of the validation files."""
    split: Split = "test"
    users, files = track.rows, [*filter(None, (entry.submission(track.name) for entry in entries))]
    if len(files) < len(entries):
        files = [*filter(None, (entry.validation(track.name) for entry in entries))]
        if len(files) < len(entries):
            raise InputError(
                f"{track.name}: some have only a submission, and others only validation "
                "predictions. Name those that have the same."
            )
        validation = validation_for(files, competition, track)
        for file in files:
            require_current(file, competition, validation)
        split, users = "validation", validation.truth.users
    blend = read_members(files, ListRules(competition, track, split), users)
    return blend.similarity(), split
