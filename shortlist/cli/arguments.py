"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from shortlist.competition.errors import MAX_SEED
from shortlist.execution.printable import require_utf8

Data = Annotated[Path, Option("--data", help="The competition's folder or zip.")]
CompetitionFile = Annotated[
    str | None, Option("--competition", help="A competition file, in TOML or Python, or a preset.")
]
Encoding = Annotated[
    str | None,
    Option("--encoding", help="The files' encoding, if not UTF-8: NAME, or FILE=NAME,FILE=NAME."),
]
Out = Annotated[Path, Option("--out", help="The folder that holds the runs and the cache.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, Option("--seed", min=0, max=MAX_SEED, help="Seeds every random choice.")]
SeedCount = Annotated[
    int | None,
    Option("--seeds", metavar="N", min=1, help="Repeat it with N seeds, counting from --seed."),
]
SettingsFile = Annotated[Path | None, Option("--settings", help="A TOML file of settings.")]
RecipeOption = Annotated[
    Path | None,
    Option("--recipe", metavar="FILE.py", help="Run your own features, generators and rankers."),
]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", parser=require_utf8, help="One setting; may be repeated."),
]

DEFAULT_OUT = Path("out")
TrackNames = Annotated[list[str], Argument(metavar="NAME...", help="Tracks, or `all`.")]
Model = Annotated[str | None, Option("--model", help="One method alone, in place of the ensemble.")]
Note = Annotated[str, Option("--note", help="Shown beside the run by `runs`.")]
WorkerCount = Annotated[
    int | None,
    Option("--workers", metavar="N", help="Spread the users over N local Dask processes."),
]
Scheduler = Annotated[
    str | None,
    Option("--scheduler", metavar="ADDRESS", help="Use a running Dask cluster that you trust."),
]
RunData = Annotated[
    Path | None, Option("--data", help="The competition's data, if not where the run found it.")
]
MetricName = Annotated[
    str | None,
    Option(
        "--metric",
        help="Such as map, ndcg, recall, hit, mrr, f1, logloss or auc, if not the track's.",
    ),
]
SegmentsBy = Annotated[
    list[str] | None,
    Option("--by", metavar="COLUMN", help="Score the segments of this column; may be repeated."),
]
OneTrack = Annotated[str | None, Option("--track", help="Only this track.")]
DataTrack = Annotated[str | None, Option("--track", help="The track, if the data has several.")]
