from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from shortlist.commands.arguments import DEFAULT_OUT, Json, Out
from shortlist.commands.run_arguments import OneTrack
from shortlist.competition.errors import InputError, suggest
from shortlist.terminal import print_json, print_table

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
    from shortlist.runs.folder import find_run, list_runs
    from shortlist.runs.notes import set_note
    from shortlist.runs.standings import rank_runs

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
    return [asdict(row) | {"started": row.started.isoformat()} | shared for row in board.runs]


def _print_board(board: "Board") -> None:
    header = (
        "run",
        "model",
        f"MAP@{board.k}",
        "95% interval",
        "Kaggle",
        "file",
        "differs in",
        "note",
    )
    rows = [
        (
            row.id,
            row.model + " (tuned)" * row.tuned,
            row.map,
            None if row.map is None else f"{row.low:.4f} to {row.high:.4f}",
            row.public_score,
            "yes" if row.submission else "no",
            " ".join(row.changes),
            row.note,
        )
        for row in board.runs
    ]
    # Empty columns would only squeeze the others on a narrow terminal.
    used = [c for c in range(len(header)) if any(row[c] not in (None, "") for row in rows)]
    title = f"{board.track} on {board.competition} (data {board.fingerprint[:8]})"
    cells = [[row[c] for c in used] for row in rows]
    print_table([header[c] for c in used], cells, title, unbroken="run")
    print()
