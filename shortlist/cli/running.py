"""The commands that run the recipe: `track`, `backtest`, `ablate`, `tune` and `table`.

Each calls its function in `shortlist.api` and prints the result. For what `track` does, read
`shortlist.pipeline.track`.
"""

import shlex
from collections.abc import Sequence
from pathlib import Path
from statistics import mean, stdev
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from shortlist.cli.arguments import (
    DEFAULT_OUT,
    CompetitionFile,
    Data,
    DataTrack,
    Encoding,
    Json,
    Model,
    Note,
    Out,
    Scheduler,
    SeedCount,
    TrackNames,
    WorkerCount,
)
from shortlist.cli.recipe_options import with_recipe_options
from shortlist.cli.terminal import as_typed, print_caveats, print_json, print_table, with_none

if TYPE_CHECKING:
    from shortlist.api import Seeds, StoredRun
    from shortlist.api.recipes import RecipeKeywords


@with_recipe_options
def track(
    names: TrackNames,
    data: Data,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    out: Out = DEFAULT_OUT,
    *,
    options: "RecipeKeywords",
    model: Model = None,
    validate_only: Annotated[bool, Option("--validate-only", help="Write no submission.")] = False,
    submit_only: Annotated[bool, Option("--submit-only", help="Skip the validation pass.")] = False,
    to: Annotated[Path | None, Option(metavar="FILE", help="Copy the submission there.")] = None,
    seeds: SeedCount = None,
    note: Note = "",
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Score tracks on the validation users, and write their submissions."""
    from shortlist.api import run_from_files

    made = run_from_files(
        "run",
        data,
        competition,
        encoding,
        tracks=names,
        out=out,
        seeds=seeds,
        model=model,
        validate_only=validate_only,
        submit_only=submit_only,
        to=to,
        note=note,
        workers=workers,
        scheduler=scheduler,
        **options,
    )
    _print_result(made, out, as_json)


@with_recipe_options
def backtest(
    names: TrackNames,
    data: Data,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    out: Out = DEFAULT_OUT,
    folds: Annotated[int, Option(help="How many, from the validation fold back.")] = 3,
    *,
    options: "RecipeKeywords",
    model: Model = None,
    seeds: SeedCount = None,
    note: Note = "",
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Score the recipe on the validation fold and on those before it."""
    from shortlist.api import run_from_files

    made = run_from_files(
        "backtest",
        data,
        competition,
        encoding,
        tracks=names,
        folds=folds,
        out=out,
        seeds=seeds,
        model=model,
        note=note,
        workers=workers,
        scheduler=scheduler,
        **options,
    )
    _print_result(made, out, as_json)


@with_recipe_options
def ablate(
    data: Data,
    only: Annotated[
        list[str] | None,
        Argument(metavar="[PART]...", help="Names, or `sources`, `features` or `rankers`."),
    ] = None,
    track: DataTrack = None,
    folds: Annotated[int, Option(help="How many, from the one before validation back.")] = 2,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    out: Out = DEFAULT_OUT,
    *,
    options: "RecipeKeywords",
    seeds: SeedCount = None,
    as_json: Json = False,
) -> None:
    """Drop each source, feature family and ranker in turn, and report the loss."""
    from shortlist.api import ablate, load

    found = ablate(
        load(data, competition, encoding, out=out),
        track,
        only=only or (),
        folds=folds,
        out=out,
        seeds=seeds or 1,
        **options,
    )
    whole, losses = found.attrs, found.reset_index()
    if as_json:
        print_json(whole | {"losses": losses.to_dict("records")})
        return
    rows = (
        (r.name, r.kind, r.without, f"{r.loss:+.4f}", f"{r.low:+.4f} to {r.high:+.4f}", r.verdict)
        for r in losses.itertuples()
    )
    before = "the fold" if whole["folds"] == 1 else f"{whole['folds']} folds"
    title = (
        f"{whole['track']}: {whole['metric_label']} {whole['value']:.4f} with every part, "
        f"on {whole['users']:,} users of {before} before validation"
    )
    print_table(["part", "of", "without it", "loss", "95% interval", "verdict"], rows, title)
    print_caveats(whole["caveats"])


@with_recipe_options
def tune(
    data: Data,
    model: Annotated[str | None, Argument(help="A generator's name, `ranker` or `demand`.")] = None,
    space: Annotated[
        Path | None, Option(help="A TOML file of ranges or choices, for any settings.")
    ] = None,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    out: Out = DEFAULT_OUT,
    track: Annotated[str | None, Option(help="By default, the first.")] = None,
    seconds: Annotated[float, Option(min=0, help="The time budget.")] = 300,
    trials: Annotated[int | None, Option(min=1, help="Stop after this many more.")] = None,
    *,
    options: "RecipeKeywords",
    as_json: Json = False,
) -> None:
    """Search settings on inner folds. Run it again to go on searching."""
    from shortlist.api import load, tune

    found = tune(
        load(data, competition, encoding, out=out),
        model,
        space=space,
        track=track,
        seconds=seconds,
        trials=trials,
        out=out,
        **options,
    )
    scores, metric = {"start": found.start_score, "best": found.best_score}, found.metric
    if as_json:
        print_json(
            {
                "metric": metric.name,
                "value": scores,
                "trials": len(found.scores),
                "best": found.best,
                "improved": found.improved,
                "luck": found.luck,
                "file": str(found.file),
                "caveats": found.caveats,
            }
        )
        return
    scored = f"{found.alone} alone" if found.alone else "the ensemble"
    title = (
        f"{metric} of {scored} on inner folds of {found.track}, after {len(found.scores)} trials"
    )
    print_table(["settings", str(metric)], scores.items(), title)
    print(found.verdict)
    print_caveats(found.caveats)
    if found.improved:
        print("It was chosen on these folds, so confirm it by giving `track` these options:")
        print(shlex.join(["--settings", str(found.file)]))


@with_recipe_options
def table(
    data: Data,
    track: DataTrack = None,
    to: Annotated[Path | None, Option(help="Where to write, if not OUT/table/TRACK.")] = None,
    folds: Annotated[int, Option(help="How many, from the validation fold back.")] = 3,
    keep_negatives: Annotated[
        float, Option(metavar="SHARE", help="Of the folds before the validation fold.")
    ] = 1.0,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    out: Out = DEFAULT_OUT,
    *,
    options: "RecipeKeywords",
    as_json: Json = False,
) -> None:
    """Write each fold's candidates, features and labels, and the rows to predict, as Parquet."""
    from shortlist.api import load, training_table

    loaded = load(data, competition, encoding, out=out)
    made = training_table(
        loaded,
        track,
        folds=folds,
        keep_negatives=keep_negatives,
        out=out,
        **options,
    )
    files = made.write(to or out / "table" / loaded.one_track(track).name)
    if as_json:
        print_json({"folds": made.folds, "features": made.features, "files": [*map(str, files)]})
    else:
        print(f"{len(made.features)} features. Fold 0 is the validation fold.", *files, sep="\n")


def _print_result(made: "StoredRun | Seeds", out: Path, as_json: bool) -> None:
    if isinstance(made, list):
        _print_seeds(made, out, as_json)
    elif as_json:
        print_json(_run_as_json(made, out))
    elif made.record.kind == "backtest":
        _print_backtest(made, out)
    else:
        _print_run(made, out)


def _print_seeds(runs: "Seeds", out: Path, as_json: bool) -> None:
    known = with_none(runs.summary())
    tables = {name: table.droplevel(0) for name, table in known.groupby("track", sort=False)}
    if as_json:
        figures = {
            column: {name: table[column].to_dict() for name, table in tables.items()}
            for column in ("mean", "spread")
        }
        print_json({"runs": [_run_as_json(run, out) for run in runs], **figures})
        return
    for name, table in tables.items():
        record = runs[0].track(name)
        over = f", as a mean over {len(record.folds)} folds" if record.folds else ""
        print_table(["model", *table], table.itertuples(), f"{name}, {record.metric_label}{over}")
        print()
    _print_ending(runs, out)


def _print_run(run: "StoredRun", out: Path) -> None:
    tracks = run.record.tracks
    recall = {
        name: {source: found.recall for source, found in track.recall.items()}
        for name, track in tracks.items()
    }
    _print_by_track("source", recall, "Share of validation's true items among the candidates")
    metrics = ", ".join(dict.fromkeys(track.metric_label for track in tracks.values()))
    _print_by_track("model", run.scores, f"{metrics} on the validation users")
    for name, track in tracks.items():
        if track.unserved_users:
            print(f"{name}: {track.unserved_users:,} validation users got popularity instead.")
    _print_ending([run], out)


def _print_backtest(run: "StoredRun", out: Path) -> None:
    tracks = run.record.tracks
    for name, by_fold in _folds(run).items():
        rows = []
        for model in tracks[name].scores:
            scores = [scores.get(model) for scores in by_fold.values()]
            known = [score for score in scores if score is not None]
            rows.append([model, *scores, mean(known), stdev(known) if len(known) > 1 else None])
        print_table(
            ["model", *by_fold, "mean", "spread"], rows, f"{name}, {tracks[name].metric_label}"
        )
        print()
    _print_ending([run], out)


def _run_as_json(run: "StoredRun", out: Path) -> dict[str, object]:
    caveats = {name: track.caveats for name, track in run.record.tracks.items()}
    about = {"run": run.id, "folder": as_typed(run.path, out), "caveats": caveats}
    if run.record.kind == "backtest":
        return {**about, "folds": _folds(run)}
    return {**about, "scores": run.scores, "files": _files(run, out)}


def _folds(run: "StoredRun") -> dict[str, dict[str, dict[str, float]]]:
    """The scores by track, fold and model."""
    return {
        name: {
            fold.name: {model: score.value for model, score in fold.scores.items()}
            for fold in track.folds
        }
        for name, track in run.record.tracks.items()
    }


def _files(run: "StoredRun", out: Path) -> dict[str, str]:
    submitted = (name for name, track in run.record.tracks.items() if track.submission)
    return {name: as_typed(run.submission(name), out) for name in submitted}


def _print_ending(runs: Sequence["StoredRun"], out: Path) -> None:
    for name, track in runs[0].record.tracks.items():
        for run in runs:
            seed = f", seed {run.record.seed}" if len(runs) > 1 else ""
            for line in run.track(name).verdicts:
                print(f"{name}{seed}. {line}")
        print_caveats(track.caveats, name)
    for run in runs:
        print(f"Run {run.id} is in {as_typed(run.path, out)}")
    if files := [file for run in runs for file in _files(run, out).values()]:
        print("Files to upload:", *files, sep="\n  ")


def _print_by_track(kind: str, figures: dict[str, dict[str, float]], title: str) -> None:
    figures = {track: column for track, column in figures.items() if column}
    longest_first = sorted(figures.values(), key=len, reverse=True)
    if names := dict.fromkeys(name for column in longest_first for name in column):
        rows = ([name, *(column.get(name) for column in figures.values())] for name in names)
        print_table([kind, *figures], rows, title)
        print()
