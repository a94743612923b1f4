"""The commands that show stored runs: `runs`, `remake`, `explain` and `report`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from shortlist.cli.arguments import (
    DEFAULT_OUT,
    CompetitionFile,
    Encoding,
    Json,
    OneTrack,
    Out,
    RecipeOption,
    RunData,
    SegmentsBy,
)
from shortlist.cli.terminal import print_caveats, print_json, print_table
from shortlist.competition.errors import InputError

if TYPE_CHECKING:
    from shortlist.api import Explanation, Leaderboard, RankedRun, Suggestion

HISTORY_SHOWN = 15


def runs(
    run: Annotated[str | None, Argument(help="Show only this run.")] = None,
    note: Annotated[str | None, Option(help="Set the note of RUN.")] = None,
    track: OneTrack = None,
    out: Out = DEFAULT_OUT,
    as_json: Json = False,
) -> None:
    """List the runs, best first, or set a run's note."""
    from shortlist.api import find_run, leaderboards

    found = None if run is None else find_run(out, run)
    if note is not None:
        if found is None:
            raise InputError("say which run the note is for, as in: runs latest --note TEXT")
        found.set_note(note)
    boards = leaderboards(out, found, track)
    if as_json:
        print_json([row for board in boards for row in _rows(board)])
    elif not boards:
        print(f"There are no runs in {out / 'runs'}. Make one with `track` or `demo`.")
    else:
        for board in boards:
            _print_leaderboard(board)


def _rows(board: "Leaderboard") -> list[dict[str, object]]:
    shared = {key: value for key, value in vars(board).items() if key != "runs"}
    return [asdict(row) | {"started": row.started.isoformat()} | shared for row in board.runs]


def _print_leaderboard(board: "Leaderboard") -> None:
    from shortlist.api import leak_warning

    rows = [line for row in board.runs for line in _lines(row, board)]
    # Empty columns would only squeeze the others on a narrow terminal.
    header = [name for name in rows[-1] if any(row.get(name) not in (None, "") for row in rows)]
    users = f", {board.users:,} validation users" if board.users else ""
    title = f"{board.track} on {board.competition} (data {board.fingerprint[:8]}{users})"
    cells = [[row.get(name) for name in header] for row in rows]
    print_table(header, cells, title, unbroken="run", below=["differs in", "note"])
    print_caveats(board.caveats)
    for row in board.runs:
        if row.leaks:
            print(f"{row.id}: {leak_warning(row.leaks)}")
    print()
    _print_backtests(board)


def _lines(row: "RankedRun", board: "Leaderboard") -> Iterator[dict[str, object]]:
    """A run's row in the table. The first run of a seed group is preceded by the group's mean."""
    model = row.model + (" (tuned)" if row.tuned else "") + (" (leaks)" if row.leaks else "")
    line: dict[str, object] = {
        "run": row.id,
        "model": model,
        board.metric_label: row.value,
        "95% interval": None if row.value is None else f"{row.low:.4f} to {row.high:.4f}",
        "Kaggle": row.public_score,
        "file": "yes" if row.submission else "no",
        "differs in": " ".join(row.changes),
        "note": row.note,
    }
    if (seeds := row.seeds) is None:
        yield line
        return
    if row.id == seeds.runs[0]:
        yield {
            "run": f"mean of {len(seeds.runs)} seeds",
            "model": model,
            board.metric_label: seeds.mean,
            "95% interval": f"spread {seeds.spread:.4f}",
            "differs in": " ".join(c for c in row.changes if not c.startswith("seed=")),
        }
    branch = "└" if row.id == seeds.runs[-1] else "├"
    yield line | {"run": f"{branch} {row.id}", "model": f"seed {row.seed}", "differs in": ""}


def _print_backtests(board: "Leaderboard") -> None:
    if not (backtests := {row.id: row.backtest for row in board.runs if row.backtest}):
        return
    folds = [*dict.fromkeys(name for backtest in backtests.values() for name in backtest.folds)]
    rows = [[run, b.mean, b.spread, *map(b.folds.get, folds)] for run, b in backtests.items()]
    title = f"Backtests of {board.track}, {board.metric_label}"
    print_table(["run", "mean", "spread", *folds], rows, title, unbroken="run", below=folds)
    print()


def remake(
    run: Annotated[str, Argument(help="The run to make again.")] = "latest",
    recipe: RecipeOption = None,
    data: RunData = None,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    out: Out = DEFAULT_OUT,
    as_json: Json = False,
) -> None:
    """Make a run again, and say whether its files are the same, or what differs."""
    from shortlist.api import DataOptions, remake

    found = remake(
        run, recipe=recipe, competition=DataOptions(data, competition, encoding), out=out
    )
    differences = {"files": found.files, "scores": found.scores, "causes": found.causes}
    if as_json:
        print_json({"first": found.first.id, "id": found.run.id, "same": found.same, **differences})
    else:
        print(f"{found.verdict}.", *found.files, *found.scores, sep="\n  ")
        if found.causes:
            print("Changed since:", *found.causes, sep="\n  ")
        elif not found.same:
            print(
                "Nothing that a run records has changed. Look for randomness without a seed or a "
                "changed file in your own code, an edit to the run's files, or another processor."
            )
    if not found.same:
        raise Exit(1)


def explain(
    user: Annotated[str, Argument(help="A user's id.")],
    run: Annotated[str | None, Option(help="The run to explain; the latest by default.")] = None,
    data: RunData = None,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    out: Out = DEFAULT_OUT,
    track: Annotated[str | None, Option(help="By default, the first that lists the user.")] = None,
    split: Annotated[Literal["validation", "test"] | None, Option(help="Which pass.")] = None,
    n: Annotated[int, Option("-n", min=1, help="How many items to explain.")] = 10,
    items: Annotated[
        list[str] | None,
        Option("--item", metavar="ITEM", help="Why not this id or title? May be repeated."),
    ] = None,
    recipe: RecipeOption = None,
    as_json: Json = False,
) -> None:
    """Show a user's history and top items, with the sources and features behind each."""
    from shortlist.api import DataOptions, explain

    found = explain(
        run or None,
        user,
        track=track,
        split=split,
        n=n,
        items=items or (),
        recipe=recipe,
        competition=DataOptions(data, competition, encoding),
        out=out,
    ).details
    if as_json:
        print_json(asdict(found))
    else:
        _print_explanation(found, n, asked=bool(items))


def _print_explanation(found: "Explanation", n: int, asked: bool) -> None:
    profile = (
        (name, ", ".join(value) if isinstance(value, list) else f"{value:g}")
        for name, value in found.profile.items()
    )
    print_table(["field", "value"], [("user", found.user), *profile], "Profile")

    shown = found.history[:HISTORY_SHOWN]
    day = "estimated day" if found.dates_estimated else "day"
    ordered = any(bought.day or bought.steps_ago is not None for bought in shown)
    title = f"History: {len(shown)} of {len(found.history):,} events"
    title += ", the latest first" * ordered
    if shown:
        columns: dict[str, list[object]] = {
            day: [bought.day for bought in shown],
            "steps ago": [None if bought.day else bought.steps_ago for bought in shown],
            "kind": [bought.kind for bought in shown],
            "title": [bought.title for bought in shown],
        }
        _print_filled(columns, title)
    else:
        print("\nHistory: none")

    top = found.suggestions
    columns = {
        "#": [one.place for one in top],
        "true": ["✓" if one.true else None for one in top],
        "grade": [one.grade or None for one in top],
        "title": [one.title for one in top],
        "demand": [one.demand for one in top],
        "probability": [one.probability for one in top],
        "proposed by": [*map(_sources, top)],
        "moved most by": [
            ", ".join(f"{reason} {size:+.2f}" for reason, size in (one.reasons or {}).items())
            for one in top
        ],
    }
    _print_filled(columns, f"Top of {found.track} for {found.window}")
    if asked:
        _print_traced(found.traced, "The items that you asked about")
    elif found.truth is not None:
        stages = Counter(one.stage for one in found.traced)
        counts = ", ".join(f"{count:,} {stage}" for stage, count in stages.items())
        print(f"\nTrue items: {counts or 'none'}")
        if others := [one for one in found.traced if one not in top]:
            _print_traced(others[:n], "Of those that aren't shown above, the nearest")
    reasons = dict.fromkeys(name for one in top for name in one.reasons or {})
    if meanings := [(name, found.meanings[name]) for name in reasons if name in found.meanings]:
        print()
        print_table(["feature", "what it is"], meanings)


def _print_traced(traced: list["Suggestion"], title: str) -> None:
    columns: dict[str, list[object]] = {
        "title": [one.title for one in traced],
        "grade": [one.grade for one in traced],
        "how far": [one.stage for one in traced],
        "why": [f"#{one.place}" if one.stage == "listed" else one.why for one in traced],
        "probability": [one.probability for one in traced],
        "proposed by": [*map(_sources, traced)],
    }
    _print_filled(columns, title)


def _sources(one: "Suggestion") -> str:
    return ", ".join(f"{source} #{place}" for source, place in one.sources.items())


def _print_filled(columns: dict[str, list[object]], title: str) -> None:
    """Print a table, leaving out the columns that are blank in every row."""
    print()
    columns = {name: cells for name, cells in columns.items() if not cells or {*cells} - {None, ""}}
    print_table([*columns], zip(*columns.values(), strict=True), title)


def report(
    run: Annotated[str, Argument(help="The run to describe.")] = "latest",
    html: Annotated[Path | None, Option(help="Where to write, if not OUT/report.html.")] = None,
    by: SegmentsBy = None,
    data: RunData = None,
    competition: CompetitionFile = None,
    out: Out = DEFAULT_OUT,
    as_json: Json = False,
) -> None:
    """Write a run's report as one HTML page that opens offline."""
    from shortlist.api import DataOptions, open_run, write_report

    found = open_run(run, out=out)
    where = DataOptions(data, competition) if data or competition else None
    path = write_report(found, html or out / "report.html", by=by, competition=where)
    if as_json:
        print_json({"id": found.id, "report": str(path)})
    else:
        print(path)
