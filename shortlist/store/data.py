"""A competition as an earlier run left it: read, with its folds cut.

It lies in the cache, and is used for as long as none of the files that it was read from changes.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from shortlist.competition.inputs import Inputs
from shortlist.execution.cache import Cache

if TYPE_CHECKING:
    from shortlist.competition.competition import Competition

STAGE = "competitions"


def open_competition(
    data: Path, file: str | None, encoding: str | None, out: Path | None
) -> "Competition":
    """From the cache in `out`, which must be the user's own, or else from its files."""
    from shortlist.competition.load import load_competition  # which imports pandas

    kept = out and Cache(out / "cache").recall(STAGE, source_key(data, file, encoding))
    return kept or load_competition(data, file, encoding)


def keep_competition(cache: Cache, competition: "Competition", inputs: Inputs) -> None:
    """`inputs` are those of `open_competition`."""
    origin = competition.origin
    key = source_key(Path(str(origin.data)), origin.competition_file, origin.encoding)
    cache.keep(STAGE, key, inputs, competition)


def source_key(data: Path, file: str | None, encoding: str | None) -> object:
    named = str(Path(file).resolve()) if file and Path(file).is_file() else file
    return str(data.resolve()), named, encoding
