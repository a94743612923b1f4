"""Check a submission whose layout only the competition file's `write` knows, against the sample."""

import re
from collections import Counter
from pathlib import Path

from shortlist.competition.competition import Origin
from shortlist.competition.errors import InputError
from shortlist.competition.reading.files import DataFile
from shortlist.competition.reading.folder import Folder
from shortlist.competition.reading.parquet import ParquetTable
from shortlist.competition.track import Track
from shortlist.submissions.entries import Findings

BLOCK = 1 << 20  # characters
VALUE = re.compile(r"[\w.+-]+")


def check_own_layout(path: Path, origin: Origin, track: Track) -> Findings:
    """What the sample proves is an error. Any other way in which they differ is a warning."""
    try:
        file = DataFile.at(path)
        if file.size == 0:
            return Findings([f"{path}: is empty."])
        if (sample := _sample(origin, track)) is None:
            key = f"tracks.{track.name}.sample"
            return Findings([], [f"{path}: isn't checked. Name the organisers' sample in {key}."])
        if ".parquet" in sample.path.name.lower():
            return _check_table(file, sample.unwrapped(), track)
        return _check_lines(file, sample, track)
    except InputError as error:
        return Findings([str(error)])


def _sample(origin: Origin, track: Track) -> DataFile | None:
    name = origin.writer and origin.writer.samples.get(track.name)
    sample = Folder.at(Path(origin.data or "")).find(name) if name else None
    return sample and sample.with_encoding(origin.encoding)


def _check_table(file: DataFile, sample: DataFile, track: Track) -> Findings:
    own, wanted = ParquetTable(file.unwrapped()), ParquetTable(sample)
    if own.header != wanted.header:
        return Findings([f"{file}: has the columns {own.header}, and the sample {wanted.header}."])
    counts = (sum(len(rows) for rows, _ in table.batches([0])) for table in (own, wanted))
    return _check_count(file, *counts, track=track)


def _check_count(file: DataFile, own: int, wanted: int, *, track: Track) -> Findings:
    """A sample with a row for each request must be matched. In any other, lists may be longer."""
    problems = [f"{file}: has {own:,} rows, and the sample {wanted:,}."] * (own != wanted)
    return Findings(problems) if wanted == len(track.rows) else Findings([], problems)


def _check_lines(file: DataFile, sample: DataFile, track: Track) -> Findings:
    own, wanted = _lines(file), _lines(sample)
    requests, errors = {*track.rows}, []
    if wanted and _first(wanted[0]) not in requests and not re.search(r"\b\d+\b", wanted[0]):
        if own[:1] != wanted[:1]:
            errors.append(f"{file}: the first line must be the header, {wanted[0][:80]!r}.")
        own, wanted = own[1:], wanted[1:]
    found = _check_count(file, len(own), len(wanted), track=track)
    errors, warnings = errors + found.errors, [*found.warnings]
    if {*map(_first, wanted)} == requests:  # so each line starts with its request's id
        values, expected = _values_by_id(own), _values_by_id(wanted)
        problems = {
            "of the sample's ids are missing": [id_ for id_ in expected if id_ not in values],
            "ids aren't in the sample": [id_ for id_ in values if id_ not in expected],
        }
        errors += _tally(file, problems)
        if len({*expected.values()}) > 1:  # so its lists aren't one placeholder
            others = [id_ for id_, count in expected.items() if values.get(id_, count) != count]
            warnings += _tally(
                file, {"ids have another number of values than in the sample": others}
            )
    marks, usual = (set(VALUE.sub("", "".join(lines))) for lines in (own, wanted))
    if own and marks != usual:
        shown, known = ("".join(sorted(found)) for found in (marks, usual))
        warnings.append(f"{file}: is punctuated with {shown!r}, and the sample with {known!r}.")
    return Findings(errors, warnings)


def _lines(file: DataFile) -> list[str]:
    blocks = file.unwrapped().text_blocks(BLOCK)
    return [line for block in blocks for line in block.splitlines() if line.strip()]


def _first(line: str) -> str:
    return value[0] if (value := VALUE.search(line)) else ""


def _values_by_id(lines: list[str]) -> Counter[str]:
    counts = Counter[str]()
    for line in lines:
        counts[_first(line)] += len(VALUE.findall(line))
    return counts


def _tally(file: DataFile, problems: dict[str, list[str]]) -> list[str]:
    return [
        f"{file}: {len(ids):,} {problem}, such as {ids[0]!r}."
        for problem, ids in problems.items()
        if ids
    ]
