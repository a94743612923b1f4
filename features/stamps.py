"""A cache key for files outside the competition, such as pretrained vectors."""

from pathlib import Path

from shortlist.competition.inputs import depend_on_anything


def stamp(path: Path) -> list[tuple[str, int, int]]:
    """The path, size and modification time of a file, or of every file in a folder."""
    depend_on_anything()
    files = [file for file in [path, *sorted(path.rglob("*"))] if file.is_file()]
    return [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
