"""Choosing what to upload: `compare`, `alike` and `blend`."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from shortlist.api.data import Competition, DataOptions, File
from shortlist.api.display import DetailedFrame
from shortlist.api.outside import Outside, RunOrPredictions, find_stored, gather
from shortlist.api.predictions import warn_if_for_the_test
from shortlist.api.results import Run, list_runs
from shortlist.competition.errors import InputError
from shortlist.execution.memory import within_memory
from shortlist.runs.blending.run import blend_runs
from shortlist.runs.comparing.columns import By
from shortlist.runs.comparing.comparison import Comparison, compare_on_truth, compare_runs
from shortlist.runs.likeness import likeness
from shortlist.runs.predictions import Predictions, competition_for, shared_tracks
from shortlist.store.record import leak_warning
from shortlist.submissions.read import read_predictions

DIFFERENCE = ["users", "a", "b", "difference", "low", "high", "verdict"]
FINALISTS = 5

# The command line hides this logger, as its commands print caveats as part of their result.
caveats_logger = logging.getLogger("shortlist.caveats")


@dataclass(frozen=True)
class Compared:
    """The `details` of what `compare` returns."""

    a: list[str]  # the names of each side's runs and files
    b: list[str]
    tracks: list[Comparison]


@within_memory()
def compare(
    a: RunOrPredictions | Sequence[RunOrPredictions],
    b: RunOrPredictions | Sequence[RunOrPredictions],
    *,
    track: str | None = None,
    metric: str | None = None,
    k: int | None = None,
    by: By = None,
    competition: Competition | DataOptions | None = None,
    truth: File | None = None,
    skip_empty: bool = False,
    out: File | None = None,
) -> DetailedFrame[Compared]:
    """Whether B beats A by more than luck: on all users, on each fold, and on each segment.

    A side may be several runs that differ in their seed. A table is of validation predictions.
    `by` names columns to cut the segments by, or gives a Series by user or by item.
    `truth` is a file of labels to compare runs and files on, in place of the competition's.
    """
    a, b = (list(side) if isinstance(side, list | tuple) else [side] for side in (a, b))
    members, split = [*a, *b], len(a)
    folder = _folder(members, out)
    if truth:
        encoding = _encoding_without_data(competition, by)
        found = [_stored_only(member, folder) for member in members]
        results = [
            compare_on_truth(
                found[:split],
                found[split:],
                Path(truth),
                track=track,
                metric=metric,
                k=k,
                skip_empty=skip_empty,
                encoding=encoding,
            )
        ]
    elif skip_empty:
        raise InputError("--skip-empty goes with --truth. A track says for itself whom it scores.")
    else:
        for member in members:
            if isinstance(member, Outside) and member.validation is None:
                raise InputError(f"{member.name} has no validation predictions to compare.")
        found, data, track = gather(members, "validation", competition, track, folder)
        results = compare_runs(
            found[:split], found[split:], data, track=track, metric=metric, k=k, by=by
        )
        _warn_of_test_tables(members, found, data, track)
    for result in results:
        _log_caveats(result)
    names = [one.name for one in found]
    return DetailedFrame.of(_differences(results), Compared(names[:split], names[split:], results))


def _encoding_without_data(competition: Competition | DataOptions | None, by: By) -> str | None:
    """With a file of labels the data isn't read, so the options that need it are refused."""
    options = competition or DataOptions()
    if isinstance(options, Competition) or options.data:
        raise InputError("give --truth or --data, not both: the data has its own labels.")
    if by is not None and len(by):
        raise InputError("--by needs the data's columns, which --truth lacks. Give --data instead.")
    return options.encoding


def _stored_only(member: RunOrPredictions, out: Path) -> Predictions:
    if found := find_stored(member, out):
        return found
    raise InputError("`truth` compares runs and files. For a table, give `competition=` instead.")


def _warn_of_test_tables(
    members: list[RunOrPredictions], found: list[Predictions], data: Competition, track: str | None
) -> None:
    for member, one in zip(members, found, strict=True):
        if one.paired and not (one.file or isinstance(member, Outside)):
            chosen = data.one_track(track)
            warn_if_for_the_test(
                read_predictions(one.paired, data, chosen), chosen, data.truth(chosen, 0)
            )


def _log_caveats(result: Comparison) -> None:
    for side, features in result.leaks.items():
        caveats_logger.warning("%s: %s", side, leak_warning(features))
    for line in filter(None, [*result.caveats, result.advice]):
        caveats_logger.warning("%s: %s", result.track or "validation", line)


def _differences(results: list[Comparison]) -> pd.DataFrame:
    rows = {}
    for result in results:
        for part, found in {"all": result.overall, **result.folds, **result.segments}.items():
            verdict = f"{found.verdict}, but with leakage" if result.leaks else found.verdict
            cells = [getattr(replace(found, verdict=verdict), name) for name in DIFFERENCE]
            rows[result.track or "validation", part] = cells
    index = pd.MultiIndex.from_tuples(rows, names=["track", "part"])
    return pd.DataFrame(rows.values(), index, DIFFERENCE)


@within_memory()
def blend(
    members: Sequence[RunOrPredictions],
    weights: Sequence[float] | None = None,
    *,
    track: str | None = None,
    competition: Competition | DataOptions | None = None,
    out: File | None = None,
    seed: int = 0,
    note: str = "",
) -> Run:
    """Fuse runs and outside predictions into a new run. Those with scores are fused by score.

    Without `weights`, they are searched on the members' validation predictions.
    """
    if not isinstance(members, list | tuple):
        raise InputError("`blend` takes its members in a list, as in blend([first, second]).")
    if isinstance(weights, Mapping | str):
        raise InputError("`weights` must be a list with a number for each member, in their order.")
    folder = _folder(members, out)
    found, data, track = gather(members, "test", competition, track, folder)
    stored = blend_runs(found, data, out=folder, weights=weights, track=track, seed=seed, note=note)
    return Run.of(stored, data)


@within_memory()
def alike(
    members: Sequence[RunOrPredictions] = (),
    *,
    track: str | None = None,
    competition: Competition | DataOptions | None = None,
    out: File | None = None,
) -> pd.DataFrame:
    """The pairwise similarity of runs in each track, from 0 to 1, beside each validation `score`.

    By default they are the best few recipes in `out`. `attrs["splits"]` says, by track, whether
    submissions or validation files were compared.
    """
    if not isinstance(members, list | tuple):
        raise InputError("`alike` takes its members in a list, as in alike([first, second]).")
    folder = _folder(members, out)
    if not members:
        members, track = _finalists(folder, track)
    found, data, track = gather(members, "test", competition, track, folder)
    names = [one.name for one in found]
    if len(set(names)) < max(len(names), 2):
        raise InputError(f"`alike` needs two or more different runs, not: {' '.join(names)}")
    tables, splits, loaded = {}, {}, competition_for(found, data)
    for name in shared_tracks(found, track):
        values, splits[name] = likeness(found, loaded, data.track(name))
        scores = (one.run.track(name).score if one.run else None for one in found)
        tables[name] = pd.DataFrame(values, names, names)
        tables[name].insert(0, "score", pd.array([s and s.value for s in scores], float))
    table = pd.concat(tables, names=["track", "run"])
    table.attrs = {"splits": splits}
    return table


def _finalists(out: Path, track: str | None) -> tuple[list[str], str]:
    """One run for each of the best recipes, preferring runs that have a submission."""
    if not (boards := list_runs(out, track=track).details):
        raise InputError(f"there are no runs in {out / 'runs'}. Make some with `track`.")
    if len({board.track for board in boards}) > 1:
        raise InputError("the runs are of several tracks. Name one with --track, or name the runs.")
    board = max(boards, key=lambda board: max(row.id for row in board.runs))
    rows = [row for row in board.runs if row.seeds is None or row.id == row.seeds.runs[0]]
    rows = [*{(row.value, row.model, *row.changes): row for row in rows}.values()]  # no remakes
    ready = [row for row in rows if row.submission]
    chosen = ready if len(ready) > 1 else rows if len(rows) > 1 else board.runs
    return [row.id for row in chosen[:FINALISTS]], board.track


def _folder(members: Sequence[RunOrPredictions], out: File | None) -> Path:
    """`out` if it is given, or else that of the first run that isn't a teammate's."""
    runs = [one for one in members if isinstance(one, Run)]
    runs.sort(key=lambda run: run.own_out != run.out)
    return Path(out or next((run.own_out for run in runs), "out"))
