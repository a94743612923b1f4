"""Repeat a stored run, and list how the result differs from the original."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from filecmp import cmp
from itertools import zip_longest
from pathlib import Path
from typing import Any, Self

from shortlist.competition.competition import Competition
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.track import run_backtest, run_tracks
from shortlist.runs.differences import as_text, built_in_facts, own_facts
from shortlist.store.code import SHORT_HASH
from shortlist.store.draft import new_run
from shortlist.store.folder import WRITTEN, Run
from shortlist.store.record import RunRecord


@dataclass(frozen=True)
class Verdict:
    """The differences between a run and its remake, each as a line with the old and new value."""

    files: list[str]  # those that aren't the same, byte for byte
    scores: list[str]
    causes: list[str]  # in the data, the code, the settings and the libraries

    @classmethod
    def of(cls, first: Run, again: Run) -> Self:
        before, after = first.record, again.record
        scores = _changes(_scores(before), _scores(after))
        causes = _changes(_inputs(before), _inputs(after))
        return cls([*_other_files(first.path, again.path)], scores, causes)

    @property
    def same(self) -> bool:
        return not self.files


def run_again(run: Run, competition: Competition, recipe: Recipe, out: Path, note: str) -> Run:
    """Repeat the run with an empty cache, as cached results would hide any change."""
    tracks = run.record.tracks
    with new_run(out) as spare:
        given: dict[str, Any] = {"note": note, "cache": spare.path / "cache"}
        if run.record.kind == "backtest":
            folds = max(len(track.folds) for track in tracks.values())
            return run_backtest(competition, [*tracks], recipe, out, folds=folds, **given)
        given["validate_only"] = not any(track.submission for track in tracks.values())
        given["submit_only"] = not any(track.score for track in tracks.values())
        return run_tracks(competition, [*tracks], recipe, out, **given)


def _other_files(first: Path, again: Path) -> Iterator[str]:
    """The files that differ. Score files count only if the first run still has them."""
    lists = {
        file.relative_to(again) for file in [*again.rglob("*.csv"), *again.glob(f"{WRITTEN}/*")]
    }
    scores = {file.relative_to(again) for file in again.rglob("*.parquet")}
    for name in sorted(lists | {name for name in scores if (first / name).is_file()}):
        if not (first / name).is_file():
            yield f"{name.as_posix()}: the first run lacks it"
        elif not cmp(first / name, again / name, shallow=False):
            how = _other_lines(first / name, again / name) if name in lists else "other bytes"
            yield f"{name.as_posix()}: {how}"
    for name in sorted({file.relative_to(first) for file in first.glob("*/**/*.csv")} - lists):
        yield f"{name.as_posix()}: it wasn't made again"


def _other_lines(first: Path, again: Path) -> str:
    differing = lines = 0
    with first.open("rb") as before, again.open("rb") as after:
        for one, other in zip_longest(before, after):
            differing, lines = differing + (one != other), lines + 1
    return f"{differing:,} of {lines:,} lines differ"


def _scores(record: RunRecord) -> dict[str, Any]:
    return {
        f"{track.metric_label} of {name}": round(track.score.value, 6)
        for name, track in record.tracks.items()
        if track.score
    }


def _inputs(record: RunRecord) -> dict[str, Any]:
    facts = {} if record.kind == "blend" else built_in_facts(record)
    facts |= {key: value for own in own_facts(record).values() for key, value in own.items()}
    if record.recipe:  # file by file, and whatever its name is now
        del facts["recipe"]
        (_, first), *beside = record.recipe.hashes.items()
        facts |= {name: digest[:SHORT_HASH] for name, digest in [("the recipe", first), *beside]}
    source = record.source and record.source[:SHORT_HASH]
    hashes = {"data": record.fingerprint[:SHORT_HASH], "Shortlist's code": source}
    return facts | hashes | record.versions


def _changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    def shown(value: Any) -> str:
        return "none" if value is None else value if isinstance(value, str) else as_text(value)

    return [
        f"{key}: {shown(before.get(key))}, now {shown(after.get(key))}"
        for key in {**before, **after}
        if before.get(key) != after.get(key)
    ]
