"""A run's note. One set later goes in `note.txt`, so that `run.json` is never rewritten."""

from shortlist.competition.atomic import atomic
from shortlist.store.folder import Run


def set_note(run: Run, note: str) -> None:
    with atomic(run.path / "note.txt") as file:
        file.write(note.encode(errors="replace"))


def read_note(run: Run) -> str:
    try:
        return (run.path / "note.txt").read_text(encoding="utf-8", errors="replace").strip()
    except FileNotFoundError:
        return run.record.note
