"""Write a CSV file a block at a time."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa
from pyarrow import csv

Arrays: TypeAlias = Mapping[str, Any] | pd.DataFrame  # arrays of one length, by name


def write_blocks(path: Path, blocks: Iterable[Arrays]) -> None:
    """Write a CSV file that is too large to hold, whose cells need no quotes."""
    path.unlink(missing_ok=True)
    for block in blocks:
        append_block(path, block)


def append_block(path: Path, block: Arrays) -> None:
    """Add rows to a CSV file, after a header if the file is new."""
    with path.open("ab") as file:
        if file.tell() == 0:
            file.write(",".join(block).encode() + b"\n")  # pyarrow would quote the header
        unquoted = csv.WriteOptions(include_header=False, quoting_style="none")
        csv.write_csv(pa.table(dict(block.items())), file, unquoted)
