"""Runs ranked against those that they can be compared with: the same data, the same track."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from typing import Any

from shortlist.competition.options import dotted
from shortlist.runs.folder import Run
from shortlist.runs.notes import read_note
from shortlist.runs.uploads import public_score


@dataclass(frozen=True)
class Standing:
    id: str
    started: datetime
    model: str
    map: float | None  # None without validation
    low: float | None
    high: float | None
    tuned: bool
    public_score: float | None
    submission: str | None  # the file to upload
    seconds: float | None
    changes: list[str]  # what sets it apart, as `key=value`; of a blend, its members
    note: str


@dataclass(frozen=True)
class Board:
    competition: str
    fingerprint: str
    track: str
    k: int
    runs: list[Standing]  # best first


def rank_runs(runs: Sequence[Run]) -> list[Board]:
    """One board for each track of each version of the data. The latest run's come last."""
    by_data: dict[str, list[Run]] = {}
    for run in runs:
        by_data[run.record.fingerprint] = [*by_data.pop(run.record.fingerprint, []), run]
    return [
        _board([run for run in peers if track in run.record.tracks], track)
        for peers in by_data.values()
        for track in sorted({track for run in peers for track in run.record.tracks})
    ]


def _board(runs: Sequence[Run], track: str) -> Board:
    usual = _usual_settings(runs)
    standings = [_standing(run, track, usual) for run in runs]
    standings.sort(key=lambda row: (row.map is not None, row.map, row.id), reverse=True)
    record = runs[0].record
    return Board(record.competition, record.fingerprint, track, record.tracks[track].k, standings)


def _standing(run: Run, name: str, usual: Mapping[str, str]) -> Standing:
    track = run.record.tracks[name]
    if run.record.kind == "blend":
        shares = track.weights.get("all", {})
        changes = [f"{member}={share:.2g}" for member, share in shares.items()]
    else:
        changes = [f"{key}={value}" for key, value in _settings(run).items() if usual[key] != value]
    score = track.score
    return Standing(
        id=run.id,
        started=run.record.started,
        model=track.model,
        map=score.value if score else None,
        low=score.low if score else None,
        high=score.high if score else None,
        tuned=track.tuned,
        public_score=public_score(run, name),
        submission=str(run.submission(name)) if track.submission else None,
        seconds=run.record.seconds.get("total"),
        changes=changes,
        note=read_note(run),
    )


def _usual_settings(runs: Sequence[Run]) -> dict[str, str]:
    """Each setting's commonest value, being absent included, and among equals the earliest."""
    tables = [_settings(run) for run in runs if run.record.kind != "blend"]
    return {
        key: Counter(table.get(key, "") for table in tables).most_common(1)[0][0]
        for key in set(chain(*tables))
    }


def _settings(run: Run) -> dict[str, str]:
    return flatten({"seed": run.record.seed, **run.record.settings})


def flatten(settings: Mapping[str, Any]) -> dict[str, str]:
    """Dotted keys, each with its value as JSON."""
    return {
        key: json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        for key, value in dotted(settings).items()
    }
