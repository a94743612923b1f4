from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from shortlist.cli.arguments import DEFAULT_OUT, Json, Out
from shortlist.cli.run_arguments import OneTrack
from shortlist.cli.terminal import print_json, print_table
from shortlist.competition.errors import InputError, suggest

if TYPE_CHECKING:
    from shortlist.runs.standings import Board


def runs(
    run: Annotated[str | None, Argument(help="Show only this run.")] = None,
    note: Annotated[str | None, Option(help="Set the note of RUN.")] = None,
    track: OneTrack = None,
    out: Out = DEFAULT_OUT,
    as_json: Json = False,
) -> None:
    """List the runs, best first, or set a run's note."""
    from shortlist.runs.standings import rank_runs
    from shortlist.store.folder import find_run, list_runs
    from shortlist.store.notes import set_note

    if note is not None and run is None:
        raise InputError("say which run the note is for, as in: runs latest --note TEXT")
    found = list_runs(out) if run is None else [find_run(out, run)]
    if note is not None:
        set_note(found[0], note)
    boards = rank_runs(found)
    if track is not None:
        tracks = sorted({board.track for board in boards})
        if track not in tracks:
            raise InputError(f"no run has the track {track!r}. {suggest(track, tracks)}")
        boards = [board for board in boards if board.track == track]

    if as_json:
        print_json([row for board in boards for row in _rows(board)])
    elif not boards:
        print(f"There are no runs in {out / 'runs'}. Make one with `track` or `demo`.")
    else:
        for board in boards:
            _print_board(board)


def _rows(board: "Board") -> list[dict[str, object]]:
    shared = {key: value for key, value in vars(board).items() if key != "runs"}
    return [
        asdict(row) | {"started": row.started.isoformat(), board.metric: row.value} | shared
        for row in board.runs
    ]


def _print_board(board: "Board") -> None:
    from shortlist.store.record import leak_warning

    rows = [
        {
            "run": row.id,
            "model": row.model
            + (" (tuned)" if row.tuned else "")
            + (" (leaks)" if row.leaks else ""),
            board.metric_label: row.value,
            "95% interval": None if row.value is None else f"{row.low:.4f} to {row.high:.4f}",
            "Kaggle": row.public_score,
            "file": "yes" if row.submission else "no",
            "differs in": " ".join(row.changes),
            "note": row.note,
        }
        for row in board.runs
    ]
    # Empty columns would only squeeze the others on a narrow terminal.
    header = [name for name in rows[0] if any(row[name] not in (None, "") for row in rows)]
    users = f", {board.users:,} validation users" if board.users else ""
    title = f"{board.track} on {board.competition} (data {board.fingerprint[:8]}{users})"
    print_table(header, [[row[name] for name in header] for row in rows], title, unbroken="run")
    for row in board.runs:
        if row.leaks:
            print(f"{row.id}: {leak_warning(row.leaks)}")
    print()
    _print_backtests(board)


def _print_backtests(board: "Board") -> None:
    """A column for each backtest, and a row for each fold."""
    backtests = {row.id: row.backtest for row in board.runs if row.backtest}
    if not backtests:
        return
    names = dict.fromkeys(name for backtest in backtests.values() for name in backtest.folds)
    rows = [
        [name, *(backtest.folds.get(name) for backtest in backtests.values())] for name in names
    ]
    rows.append(["mean", *(backtest.mean for backtest in backtests.values())])
    rows.append(["standard deviation", *(backtest.spread for backtest in backtests.values())])
    print_table(["fold", *backtests], rows, f"Backtests of {board.track}, {board.metric_label}")
    print()
