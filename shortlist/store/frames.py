"""A run's predictions as a DataFrame, for `Run.predictions` and a competition file's `write`."""

from pathlib import Path

import numpy as np
import pandas as pd

from shortlist.competition.competition import Competition
from shortlist.competition.naming import Naming, lists_frame
from shortlist.competition.reading.forms.long_lists import CUT
from shortlist.competition.track import Track
from shortlist.outputs.check import check_upload, refuse_errors
from shortlist.outputs.registry import output_of
from shortlist.store.folder import WRITTEN
from shortlist.store.scores import read_scores, scores_beside
from shortlist.submissions.read import read_predictions


def predictions_frame(file: Path, data: Competition, track: Track, naming: Naming) -> pd.DataFrame:
    lists = read_predictions(file, data, track)
    frame = lists_frame(lists, track, naming)
    if output_of(track).scores_every_pair:
        return frame.assign(score=lists.scores)
    if not scores_beside(file).is_file():
        return frame
    scores = np.full(len(frame), np.nan, np.float32)
    for kept in read_scores(scores_beside(file)):
        kept = kept.reindex(kept.users, None if output_of(track).cuts_lists else track.depth)
        rows = lists.users.get_indexer(kept.users)
        listed = lists.take(rows := rows[rows >= 0])
        entries = lists.offsets[rows][listed.rows] + listed.slots
        scores[entries] = kept.on_pairs(listed).scores
    frame = frame.assign(score=scores)
    return frame.assign(**{CUT: True}) if output_of(track).cuts_lists else frame


def write_own_layout(file: Path, competition: Competition, track: Track) -> str | None:
    """Hand a run's submission to any `write` of the user's. Returns the name of what that made."""
    if (writer := competition.origin.writer) is None:
        return None
    ending = "".join(Path(writer.samples.get(track.name, "")).suffixes) or ".csv"
    path = file.parent / WRITTEN / f"{track.name}{ending}"
    path.parent.mkdir(exist_ok=True)
    predictions = predictions_frame(file, competition, track, Naming.of(competition))
    writer.write(predictions.drop(columns=CUT, errors="ignore"), path)
    refuse_errors(check_upload(path, competition, track), path)
    return path.name
