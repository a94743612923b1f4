"""The Python competition file that `init` leaves to complete, where it can't draft a TOML one.

Names of files and columns enter it only through `repr` or `comment`, so they stay text.
"""

import keyword
import re
from pathlib import PurePosixPath

from shortlist.competition.reading.delimited import TextTable
from shortlist.competition.reading.files import stem
from shortlist.competition.reading.forms.json_lines import JsonTable
from shortlist.drafting.document import Answers, comment, listing
from shortlist.drafting.survey import OTHER_FORMATS, Survey, SurveyedTable

COLUMNS_SHOWN = 60
# Python reads an encoding from a comment in the first two lines, so those are fixed.
TEMPLATE = '''\
"""A competition file to complete, from `shortlist init`. It runs only if --competition names it."""

{notes}
{imports}


def competition(data):
{reads}

    # Reshape the tables with pandas, fill in the keys, and delete the next line. A DataFrame may
    # stand wherever a key names a file. The manual's page is docs/python-competition.md.
    raise NotImplementedError("this file is yet to be completed. Its comments say how.")
    return {{
        "events": {{"file": ..., "user": ..., "item": ...}},
        # "take" is "last", "random", "session" or "rows". For a period, use "windows" instead.
        {holdout},
        "tracks": {{"main": {{"users": ..., "metric": {metric}, "k": {k}}}}},
    }}
'''


def python_file(found: Survey, notes: list[str], answers: Answers) -> str:
    tables = {table.file: table for table in found.tables}
    reads, variables = [], {"data", "np", "pd", *keyword.kwlist}
    for name in found.files:
        variable = re.sub(r"[^a-z0-9]+", "_", re.sub(r"\.\w+$", "", stem(name))).strip("_")
        variable = variable if variable[:1].isalpha() else f"table_{variable}"
        while variable in variables:
            variable += "_"
        variables.add(variable)
        about = _described(tables[name]) if name in tables else found.unreadable[name]
        call = _call(found, name, tables.get(name))
        would_fail = name not in tables and call.startswith(("pd.read_csv", "pd.read_parquet"))
        reads += [*comment(about), "# " * would_fail + f"{variable} = {call}"]
    needs = {"= np.": "import numpy as np", "(ZipFile(": "from zipfile import ZipFile"}
    imports = [line for use, line in needs.items() if any(use in read for read in reads)]
    metric, k, days = (
        answers[key] for key in ("tracks.main.metric", "tracks.main.k", "windows.days")
    )
    return TEMPLATE.format(
        notes="\n".join(line for note in notes for line in comment(note)),
        imports="\n".join([*sorted(imports), "import pandas as pd"]),
        reads="\n".join(f"    {line}" for line in reads),
        holdout=f'"windows": {{"days": {days!r}}}' if days else '"holdout": {"take": ...}',
        metric=repr(metric) if metric else "...",
        k=repr(k) if k else "...",
    )


def _described(table: SurveyedTable) -> str:
    more = len(table.names) - COLUMNS_SHOWN
    names = listing(table.names[:COLUMNS_SHOWN]) + f" and {more:,} more" * (more > 0)
    return f"{len(table):,} rows of {names}"


def _call(found: Survey, name: str, table: SurveyedTable | None) -> str:
    """The call that reads the file as `init` did."""
    path = found.files[name].path.relative_to(found.root)
    source, options = f"data / {str(path)!r}", dict[str, object]()
    if archive := next((up for up in path.parents if up.suffix.lower() == ".zip"), None):
        source = f"ZipFile(data / {str(archive)!r}).open({str(path.relative_to(archive))!r})"
    reader = OTHER_FORMATS.get(PurePosixPath(name).suffix.lower(), "pd.read_csv")
    opened = table.opened() if table else None
    if ".parquet" in name.lower():
        reader = "pd.read_parquet"
    elif isinstance(opened, JsonTable) or ".json" in name.lower():
        reader, options = "pd.read_json", {"lines": bool(table) or ".jsonl" in name.lower()}
    elif table and isinstance(opened, TextTable):
        options = {"sep": opened.separator} if opened.separator != "," else {}
        options |= {"engine": "python"} if len(opened.separator) > 1 else {}
        options |= {"skiprows": opened.titles} if opened.titles else {}
        keys = {"columns": "names", "encoding": "encoding", "decimal": "decimal"}
        options |= {keys[key]: guess.value for key, guess in table.layout.items() if key in keys}
        options |= {"encoding": "utf-16"} if opened.file.is_utf_16 else {}
        if padded := [one.name for one in table.fields if one.is_padded]:
            options["dtype"] = dict.fromkeys(padded, "str")
    return f"{reader}({', '.join([source, *(f'{key}={one!r}' for key, one in options.items())])})"
