"""The options of the commands that work on earlier runs."""

from pathlib import Path
from typing import Annotated

from typer import Option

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
