"""The options of the commands that run the recipe."""

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from shortlist.competition.errors import InputError
from shortlist.competition.extras import require_extra
from shortlist.pipeline.efforts import Effort

if TYPE_CHECKING:
    from shortlist.execution.workers import Workers

TrackNames = Annotated[list[str], Argument(metavar="NAME...", help="Tracks, or `all`.")]
EffortOption = Annotated[
    Effort, Option("--effort", help="A first file in seconds, the default, or all that helps.")
]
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


def cluster_for(
    workers: int | None, scheduler: str | None
) -> "AbstractContextManager[Workers | None]":
    if workers is None and scheduler is None:
        return nullcontext()
    if workers is not None and scheduler is not None:
        raise InputError("--workers starts a cluster, and --scheduler joins one. Keep one of them.")
    require_extra("cluster", "distributed", by="running on Dask")
    from shortlist.execution.cluster import join_cluster, start_cluster

    return join_cluster(scheduler or "") if workers is None else start_cluster(workers)
