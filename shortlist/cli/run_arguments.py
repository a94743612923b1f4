"""The options of the commands that work on earlier runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from shortlist.competition.errors import InputError

if TYPE_CHECKING:
    from shortlist.competition.competition import Competition, Track

RunData = Annotated[
    Path | None, Option("--data", help="The competition's data, if not where the run found it.")
]
MetricName = Annotated[
    str | None,
    Option(
        "--metric", help="map, ndcg, recall, hit, mrr, f1 or pooled-recall, if not the track's."
    ),
]
OneTrack = Annotated[str | None, Option("--track", help="Only this track.")]
DataTrack = Annotated[str | None, Option("--track", help="The track, if the data has several.")]


def choose_track(competition: "Competition", name: str | None) -> "Track":
    if name is None and len(competition.tracks) != 1:
        raise InputError(f"name a track with --track: {', '.join(competition.tracks) or 'none'}.")
    return competition.track(name or next(iter(competition.tracks)))
