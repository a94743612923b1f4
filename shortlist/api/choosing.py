"""Choosing what to upload: `compare`, `blend`, `explain` and `write_report`."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from shortlist.api.data import Competition, File
from shortlist.api.display import TextFrame
from shortlist.api.outside import Outside, as_files
from shortlist.api.predictions import warn_if_for_the_test
from shortlist.api.results import Run, open_run, require_split
from shortlist.competition.atomic import atomic
from shortlist.competition.errors import InputError
from shortlist.competition.reading.typed import cell_text
from shortlist.competition.spec import Split
from shortlist.competition.text import text_index
from shortlist.execution.cache import Cache
from shortlist.execution.progress import showing_steps
from shortlist.pipeline.stored import StoredStages
from shortlist.runs.blending.run import blend_runs
from shortlist.runs.comparing.comparison import compare_runs
from shortlist.runs.entries import Entry, as_entry, find_entry, shared_tracks
from shortlist.runs.explanation import explain_user, place_of
from shortlist.runs.replay import recipe_of
from shortlist.runs.report.page import render_report
from shortlist.store.folder import list_runs
from shortlist.store.record import leak_warning
from shortlist.submissions.read import read_lists

# A run or its id, a file of predictions, an `Outside`, or a table.
Predictions: TypeAlias = Any

DIFFERENCE = ["users", "a", "b", "difference", "low", "high", "verdict"]

logger = logging.getLogger("shortlist")


def compare(
    a: Predictions | Sequence[Predictions],
    b: Predictions | Sequence[Predictions],
    *,
    track: str | None = None,
    metric: str | None = None,
    k: int | None = None,
    competition: Competition | None = None,
    out: File | None = None,
) -> pd.DataFrame:
    """Whether B beats A by more than luck: on all users, on each fold, and on each segment.

    A side may be several runs that differ in their seed. A table is of validation predictions.
    """
    sides = [list(side) if isinstance(side, list | tuple) else [side] for side in (a, b)]
    members = [*sides[0], *sides[1]]
    for member in members:
        if isinstance(member, Outside) and member.validation is None:
            raise InputError(f"{member.name} has no validation predictions to compare.")
    with _entries(members, "validation", competition, track, out) as (entries, data, track):
        first, second = entries[: len(sides[0])], entries[len(sides[0]) :]
        results = compare_runs(first, second, data, track=track, metric=metric, k=k)
        for member, entry in zip(members, entries, strict=True):
            if entry.paired and not (entry.file or isinstance(member, Outside)):
                chosen = data.one_track(track)
                warn_if_for_the_test(read_lists(entry.paired), chosen, data.truth(chosen, 0))
    rows = {}
    for result in results:
        for side, features in result.leaks.items():
            logger.warning("%s: %s", side, leak_warning(features))
        if result.advice:
            logger.warning("%s: %s", result.track, result.advice)
        for part, found in {"all": result.overall, **result.folds, **result.segments}.items():
            verdict = f"{found.verdict}, but with leakage" if result.leaks else found.verdict
            cells = [getattr(replace(found, verdict=verdict), name) for name in DIFFERENCE]
            rows[result.track, part] = cells
    index = pd.MultiIndex.from_tuples(rows, names=["track", "part"])
    return pd.DataFrame(rows.values(), index, DIFFERENCE)


def blend(
    members: Sequence[Predictions],
    weights: Sequence[float] | None = None,
    *,
    track: str | None = None,
    competition: Competition | None = None,
    out: File | None = None,
    seed: int = 0,
    note: str = "",
) -> Run:
    """Fuse runs and outside predictions into a new run. Tables of scores are fused by score.

    Without `weights`, they are searched on the members' validation predictions.
    """
    if not isinstance(members, list | tuple):
        raise InputError("`blend` takes its members in a list, as in blend([first, second]).")
    if isinstance(weights, Mapping | str):
        raise InputError("`weights` must be a list with a number for each member, in their order.")
    with _entries(members, "test", competition, track, out) as (entries, data, track):
        if weights is None and (lacking := [e.name for e in entries if not (e.run or e.paired)]):
            raise InputError(
                f"{lacking[0]} has no validation predictions to search weights on. Give it as "
                "Outside(test, validation), or give `weights`."
            )
        folder = _folder(members, out)
        stored = blend_runs(
            entries, data, out=folder, weights=weights, track=track, seed=seed, note=note
        )
    return Run.of(stored, data)


@showing_steps()
def explain(
    run: Run | File,
    user: Any,
    *,
    track: str | None = None,
    split: Split | None = None,
    n: int = 10,
) -> pd.DataFrame:
    """A user's top `n` items, with the sources that proposed each and the features that moved it.

    `meaning` says what the first of those features is.
    """
    run = _as_run(run)
    if run.record.kind == "blend":
        raise InputError(f"run {run.id} is a blend of files. Explain one of its members instead.")
    if n < 1:
        raise InputError(f"n is {n}, but must be at least 1.")
    require_split(split or "test")
    data, row = run.competition(), cell_text(user)
    tracks = [data.track(name) for name in ([track] if track else run.record.tracks)]
    chosen, split = place_of(data, row, tracks, split)
    stages = StoredStages(data, run.recipe or recipe_of(run), Cache(run.out / "cache"))
    found = explain_user(stages, row, chosen, split, n)
    top, reasons = found.suggestions, [one.reasons or {} for one in found.suggestions]
    ids = data.naming.listed(chosen, text_index([one.item for one in top]))
    columns = {
        data.naming.listed_column(chosen): ids,
        "title": [one.title for one in top],
        "probability": pd.array([one.probability for one in top], float),
        "proposed_by": [", ".join(f"{s} #{at}" for s, at in one.sources.items()) for one in top],
        "moved_by": [", ".join(f"{f} {size:+.2f}" for f, size in own.items()) for own in reasons],
        "meaning": [found.meanings.get(next(iter(own), "")) for own in reasons],
    }
    return TextFrame(columns, pd.RangeIndex(1, len(top) + 1, name="rank"))


def write_report(run: Run | File = "latest", html: File | None = None) -> Path:
    """Write a run's report as one page that opens offline; by default to `out/report.html`."""
    run = _as_run(run)
    path = run.out / "report.html" if html is None else Path(html)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"`html` is {path}, but must name a file that ends in .html.")
    page = render_report(run, list_runs(run.out))
    with atomic(path) as file:
        file.write(page.encode(errors="replace"))
    return path


def _as_run(run: Run | File) -> Run:
    if not isinstance(run, Run | str | PathLike):
        raise InputError(f"a {type(run).__name__} is no run. Give a Run, or its id or folder.")
    return run if isinstance(run, Run) else open_run(run)


def _folder(members: Sequence[Predictions], out: File | None) -> Path:
    """Unless it is given, that of the first run."""
    return Path(out or next((one.out for one in members if isinstance(one, Run)), "out"))


@contextmanager
def _entries(
    members: Sequence[Predictions],
    split: Split,
    competition: Competition | None,
    track: str | None,
    out: File | None,
) -> Iterator[tuple[list[Entry], Competition, str | None]]:
    """With their data, and their track if a table needs one. A bare table is of `split`."""
    stored = {
        at: as_entry(one) if isinstance(one, Run) else find_entry(_folder(members, out), str(one))
        for at, one in enumerate(members)
        if isinstance(one, Run | str | PathLike)
    }
    data = competition or _shared_data([*stored.values()])
    runs = [entry for entry in stored.values() if entry.run]
    if track is None and len(runs) < len(members):
        shared = shared_tracks(runs, None) if runs else []
        track = shared[0] if len(shared) == 1 else data.one_track(None).name
    with as_files(data, track) as files:
        entries: list[Entry] = []
        for at, member in enumerate(members):
            if at not in stored:
                outside = member if isinstance(member, Outside) else Outside(**{split: member})
                if any(entry.name == outside.name for entry in entries):
                    outside = replace(outside, name=f"{outside.name} {at + 1}")
                stored[at] = files.entry(outside)
            entries.append(stored[at])
        yield entries, data, track


def _shared_data(entries: Sequence[Entry]) -> Competition:
    if not (stored := [entry.run for entry in entries if entry.run]):
        raise InputError("tables and files don't say which data they are for. Give `competition=`.")
    runs = [run if isinstance(run, Run) else Run.of(run) for run in stored]
    for other in runs[1:]:
        if other.record.fingerprint != runs[0].record.fingerprint:
            raise InputError(
                f"runs {runs[0].id} and {other.id} were made from different data. "
                "To go on, give the data to use as `competition=`."
            )
    return next((run for run in runs if run.made_from), runs[0]).competition()
