"""Telling whether a file outside the competition has changed."""

from pathlib import Path


def stamp(path: Path) -> list[tuple[str, int, int]]:
    """The name, size and time of change of a file, or of every file in a folder."""
    files = [file for file in [path, *sorted(path.rglob("*"))] if file.is_file()]
    return [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
