"""Read the files of a blend's members, for one split."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from shortlist.outputs.file_blend import FileBlend, MemberFile
from shortlist.outputs.registry import output_of
from shortlist.store.scores import read_scores
from shortlist.submissions.read import read_predictions
from shortlist.submissions.slots import ListRules
from shortlist.submissions.sources import FileOrTable


def read_members(
    files: Sequence[FileOrTable],
    rules: ListRules,
    users: pd.Index,
    scores: Sequence[Path | None] | None = None,
) -> FileBlend:
    """`scores` has, for each file, the file of scores that its run stores beside it, if any."""
    read = partial(
        read_predictions, competition=rules.competition, track=rules.track, split=rules.split
    )
    members = [
        MemberFile(file, partial(read, file), partial(read_scores, own) if own else None)
        for file, own in zip(files, scores or [None] * len(files), strict=True)
    ]
    return output_of(rules.track).file_blend(members, rules, users)
