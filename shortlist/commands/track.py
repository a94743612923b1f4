"""`track`: score tracks on the validation window, and write the files to upload."""

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from shortlist.commands.arguments import (
    DEFAULT_OUT,
    CompetitionFile,
    Data,
    Encoding,
    Json,
    Out,
    Overrides,
    Seed,
    SettingsFile,
)
from shortlist.competition.errors import InputError
from shortlist.competition.extras import require_extra

if TYPE_CHECKING:
    from shortlist.parallel.workers import Workers


def track(
    names: Annotated[list[str], Argument(metavar="NAME...", help="Tracks, or `all`.")],
    data: Data,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    out: Out = DEFAULT_OUT,
    model: Annotated[str | None, Option(help="One method alone, in place of the ensemble.")] = None,
    validate_only: Annotated[bool, Option("--validate-only", help="Write no submission.")] = False,
    seed: Seed = 0,
    settings_file: SettingsFile = None,
    overrides: Overrides = None,
    note: Annotated[str, Option(help="Shown beside the run by `runs`.")] = "",
    workers: Annotated[
        int | None, Option(metavar="N", help="Spread the users over N local Dask processes.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Use a running Dask cluster that you trust.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Score tracks on the validation users, and write their submissions."""
    from shortlist.competition.load import load_competition
    from shortlist.pipeline.recipe import Recipe
    from shortlist.pipeline.track import run_tracks
    from shortlist.settings import read_settings
    from shortlist.summary import print_summary

    cluster = _cluster(workers, scheduler)
    recipe = Recipe(read_settings(settings_file, overrides or []), seed, model)
    with cluster as chosen:
        run = run_tracks(
            load_competition(data, competition, encoding),
            names,
            recipe,
            out,
            validate_only=validate_only,
            note=note,
            workers=chosen,
        )
    print_summary(run, as_json)


def _cluster(
    workers: int | None, scheduler: str | None
) -> "AbstractContextManager[Workers | None]":
    if workers is None and scheduler is None:
        return nullcontext()
    if workers is not None and scheduler is not None:
        raise InputError("--workers starts a cluster, and --scheduler joins one. Keep one of them.")
    require_extra("cluster", "distributed", by="running on Dask")
    from shortlist.parallel.cluster import join_cluster, start_cluster

    return join_cluster(scheduler or "") if workers is None else start_cluster(workers)
