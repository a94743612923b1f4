"""The commands that run the recipe: `track`, `backtest`, `tune` and `table`."""

import shlex
from pathlib import Path
from statistics import mean, stdev
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from shortlist.cli.arguments import (
    DEFAULT_OUT,
    CompetitionFile,
    Data,
    DataTrack,
    EffortOption,
    Encoding,
    Json,
    Model,
    Note,
    Out,
    Overrides,
    Scheduler,
    Seed,
    SettingsFile,
    TrackNames,
    WorkerCount,
)
from shortlist.cli.terminal import as_typed, print_json, print_table

if TYPE_CHECKING:
    from shortlist.api import Run


def track(
    names: TrackNames,
    data: Data,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    out: Out = DEFAULT_OUT,
    effort: EffortOption = "default",
    model: Model = None,
    validate_only: Annotated[bool, Option("--validate-only", help="Write no submission.")] = False,
    seed: Seed = 0,
    settings_file: SettingsFile = None,
    overrides: Overrides = None,
    note: Note = "",
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Score tracks on the validation users, and write their submissions."""
    from shortlist.api import load, run
    from shortlist.api.recipes import SettingsOptions

    made = run(
        load(data, competition, encoding),
        names,
        out=out,
        effort=effort,
        settings=SettingsOptions(settings_file, overrides),
        seed=seed,
        model=model,
        validate_only=validate_only,
        note=note,
        workers=workers,
        scheduler=scheduler,
    )
    _print_run(made, out, as_json)


def backtest(
    names: TrackNames,
    data: Data,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    out: Out = DEFAULT_OUT,
    folds: Annotated[int, Option(help="How many, from the validation fold back.")] = 3,
    effort: EffortOption = "default",
    model: Model = None,
    seed: Seed = 0,
    settings_file: SettingsFile = None,
    overrides: Overrides = None,
    note: Note = "",
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Score the recipe on the validation fold and on those before it."""
    from shortlist.api import backtest, load
    from shortlist.api.recipes import SettingsOptions

    made = backtest(
        load(data, competition, encoding),
        names,
        folds=folds,
        out=out,
        effort=effort,
        settings=SettingsOptions(settings_file, overrides),
        seed=seed,
        model=model,
        note=note,
        workers=workers,
        scheduler=scheduler,
    )
    _print_backtest(made, out, as_json)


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
    effort: EffortOption = "default",
    seed: Seed = 0,
    settings_file: SettingsFile = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Search settings on inner folds. Run it again to go on searching."""
    from shortlist.api import load, tune
    from shortlist.api.recipes import SettingsOptions

    found = tune(
        load(data, competition, encoding),
        model,
        space=space,
        track=track,
        seconds=seconds,
        trials=trials,
        out=out,
        effort=effort,
        settings=SettingsOptions(settings_file, overrides),
        seed=seed,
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
            }
        )
        return
    scored = f"{found.alone} alone" if found.alone else "the ensemble"
    title = (
        f"{metric} of {scored} on inner folds of {found.track}, after {len(found.scores)} trials"
    )
    print_table(["settings", str(metric)], scores.items(), title)
    print(found.verdict)
    if found.improved:
        print("It was chosen on these folds, so confirm it by giving `track` these options:")
        print(shlex.join(["--settings", str(found.file)]))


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
    effort: EffortOption = "default",
    seed: Seed = 0,
    settings_file: SettingsFile = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Write each fold's candidates, features and labels, and the rows to predict, as Parquet."""
    from shortlist.api import load, training_table
    from shortlist.api.recipes import SettingsOptions

    loaded = load(data, competition, encoding)
    made = training_table(
        loaded,
        track,
        folds=folds,
        keep_negatives=keep_negatives,
        out=out,
        effort=effort,
        settings=SettingsOptions(settings_file, overrides),
        seed=seed,
    )
    files = made.write(to or out / "table" / loaded.one_track(track).name)
    if as_json:
        print_json({"folds": made.folds, "features": made.features, "files": [*map(str, files)]})
    else:
        print(f"{len(made.features)} features. Fold 0 is the validation fold.", *files, sep="\n")


def _print_run(run: "Run", out: Path, as_json: bool) -> None:
    tracks = run.record.tracks
    files = {
        name: as_typed(run.submission(name), out)
        for name, track in tracks.items()
        if track.submission
    }
    if as_json:
        print_json(_about(run, out) | {"scores": run.scores, "files": files})
        return
    recall = {
        name: {source: found.recall for source, found in track.recall.items()}
        for name, track in tracks.items()
    }
    _print_by_track("source", recall, "Share of validation purchases among the candidates")
    metrics = ", ".join(dict.fromkeys(track.metric_label for track in tracks.values()))
    _print_by_track("model", run.scores, f"{metrics} on the validation users")
    for name, track in tracks.items():
        if track.unserved_users:
            print(f"{name}: {track.unserved_users:,} validation users got popularity instead.")
    _print_ending(run, out)
    if files:
        print("Files to upload:", *files.values(), sep="\n  ")


def _print_backtest(run: "Run", out: Path, as_json: bool) -> None:
    tracks = run.record.tracks
    folds = {
        name: {
            fold.name: {model: score.value for model, score in fold.scores.items()}
            for fold in track.folds
        }
        for name, track in tracks.items()
    }
    if as_json:
        print_json(_about(run, out) | {"folds": folds})
        return
    for name, by_fold in folds.items():
        rows = []
        for model in tracks[name].scores:
            scores = [scores.get(model) for scores in by_fold.values()]
            known = [score for score in scores if score is not None]
            rows.append([model, *scores, mean(known), stdev(known) if len(known) > 1 else None])
        print_table(
            ["model", *by_fold, "mean", "spread"], rows, f"{name}, {tracks[name].metric_label}"
        )
        print()
    _print_ending(run, out)


def _about(run: "Run", out: Path) -> dict[str, object]:
    caveats = {name: track.caveats for name, track in run.record.tracks.items()}
    return {"run": run.id, "folder": as_typed(run.path, out), "caveats": caveats}


def _print_ending(run: "Run", out: Path) -> None:
    from shortlist.api import caveat_lines

    for name, track in run.record.tracks.items():
        for line in caveat_lines(track.caveats, name):
            print(line)
    print(f"Run {run.id} is in {as_typed(run.path, out)}")


def _print_by_track(kind: str, figures: dict[str, dict[str, float]], title: str) -> None:
    figures = {track: column for track, column in figures.items() if column}
    longest_first = sorted(figures.values(), key=len, reverse=True)
    if names := dict.fromkeys(name for column in longest_first for name in column):
        rows = ([name, *(column.get(name) for column in figures.values())] for name in names)
        print_table([kind, *figures], rows, title)
        print()
