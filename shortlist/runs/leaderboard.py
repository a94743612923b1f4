"""Runs ranked against those that they can be compared with, and what sets each apart."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from shortlist.competition.options import dotted
from shortlist.store.folder import Run
from shortlist.store.record import Backtest, TrackRecord
from shortlist.store.uploads import public_score

# The user chooses this table's keys, so a run that lacks one of them has left it out on purpose.
WEIGHTS = "blend.weights"


@dataclass(frozen=True)
class RankedRun:
    id: str
    started: datetime
    model: str
    value: float | None  # on the validation fold; None without validation
    low: float | None
    high: float | None
    backtest: Backtest | None
    tuned: bool
    leaks: list[str]
    public_score: float | None
    submission: str | None  # the file to upload
    seconds: float | None
    changes: list[str]  # what sets it apart, as `key=value`; of a blend, its members
    note: str


@dataclass(frozen=True)
class Leaderboard:
    """Runs of one track on the same data, scored by the same metric on the same users."""

    competition: str
    fingerprint: str
    track: str
    metric: str
    metric_label: str  # such as "NDCG@10"
    k: int
    users: int  # how many were scored
    caveats: list[str]
    runs: list[RankedRun]  # best first; then those that leak, and those without a score


def rank_runs(runs: Sequence[Run]) -> list[Leaderboard]:
    """From runs in order of time. The boards of the latest run's data come last."""
    by_data: dict[str, list[Run]] = {}
    for run in runs:
        by_data[run.record.fingerprint] = [*by_data.pop(run.record.fingerprint, []), run]
    return [
        _leaderboard(comparable, track)
        for peers in by_data.values()
        for track in sorted({track for run in peers for track in run.record.tracks})
        for comparable in _scored_alike([run for run in peers if track in run.record.tracks], track)
    ]


def _scored_alike(runs: Sequence[Run], name: str) -> list[list[Run]]:
    """Group runs by their metric and their labels. One without a score joins the latest group.

    One whose labels weren't recorded goes with the unadjusted runs of as many users.
    """
    tracks = [run.track(name) for run in runs]
    plain = {t.validation_users: t.labels for t in tracks if t.labels and not t.adjusted}

    def rows(track: TrackRecord) -> tuple[int, str | None]:
        return track.validation_users, track.labels or plain.get(track.validation_users)

    latest = {track.metric_label: rows(track) for track in tracks if track.score}
    groups: dict[object, list[Run]] = {}
    for run, track in zip(runs, tracks, strict=True):
        scored = rows(track) if track.score else latest.get(track.metric_label)
        groups.setdefault((track.metric_label, scored), []).append(run)
    return list(groups.values())


def _leaderboard(runs: Sequence[Run], name: str) -> Leaderboard:
    changes = changed_settings([run for run in runs if run.record.kind != "blend"])
    ranked = [_ranked_run(run, name, changes.get(run.id)) for run in runs]
    record, track = runs[0].record, runs[0].track(name)
    ranked.sort(
        key=lambda row: (row.value is not None, not row.leaks, track.gain(row.value or 0), row.id),
        reverse=True,
    )
    return Leaderboard(
        competition=record.competition,
        fingerprint=record.fingerprint,
        track=name,
        metric=track.metric,
        metric_label=track.metric_label,
        k=track.k,
        users=max(run.track(name).validation_users for run in runs),
        caveats=[*dict.fromkeys(line for run in runs for line in run.track(name).caveats)],
        runs=ranked,
    )


def _ranked_run(run: Run, name: str, changes: list[str] | None) -> RankedRun:
    track = run.track(name)
    if changes is None:
        changes = [
            f"{member}={share:.2g}" for member, share in track.weights.get("all", {}).items()
        ]
    score = track.score
    return RankedRun(
        id=run.id,
        started=run.record.started,
        model=track.model,
        value=score.value if score else None,
        low=score.low if score else None,
        high=score.high if score else None,
        backtest=track.backtest,
        tuned=track.tuned,
        leaks=track.leaks,
        public_score=public_score(run, name),
        submission=str(run.submission(name)) if track.submission else None,
        seconds=run.record.seconds.get("total"),
        changes=changes,
        note=run.note,
    )


def changed_settings(runs: Sequence[Run]) -> dict[str, list[str]]:
    """By run id, its settings that differ from the commonest, such as `als.factors=64`.

    A list of names shows only what it adds and drops, as `features+=NAME` and `features-=NAME`.
    """
    tables = {run.id: dotted({"seed": run.record.seed, **run.record.settings}) for run in runs}
    usual = _usual_values(list(tables.values()))
    return {
        run_id: [
            change
            for key, value in table.items()
            if value != usual[key]
            for change in _describe(key, value, usual[key])
        ]
        for run_id, table in tables.items()
    }


def as_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _usual_values(tables: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Each setting's commonest value, and among equals the earliest.

    A run from before a setting existed has no say in it. Only in a table whose keys the user
    chooses, such as one that can be empty, does lacking a key count as a value.
    """
    open_tables = {WEIGHTS, *(key for table in tables for key in table if table[key] == {})}
    usual = {}
    for key in {key for table in tables for key in table}:
        optional = key in open_tables or key.rpartition(".")[0] in open_tables
        votes = Counter(as_text(table.get(key)) for table in tables if optional or key in table)
        usual[key] = json.loads(votes.most_common(1)[0][0])
    return usual


def _describe(key: str, value: Any, usual: Any) -> list[str]:
    if not (_is_list_of_names(value) and _is_list_of_names(usual)):
        return [f"{key}={as_text(value)}"]
    added = [name for name in value if name not in usual]
    dropped = [name for name in usual if name not in value]
    edits = {"+=": added, "-=": dropped}
    changes = [f"{key}{sign}{','.join(names)}" for sign, names in edits.items() if names]
    return changes or [f"{key}=reordered"]


def _is_list_of_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(entry, str) for entry in value)
