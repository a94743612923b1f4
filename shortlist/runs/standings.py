"""Runs ranked against those that they can be compared with."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from shortlist.runs.changes import changed_settings
from shortlist.store.folder import Run
from shortlist.store.notes import read_note
from shortlist.store.record import Backtest
from shortlist.store.uploads import public_score


@dataclass(frozen=True)
class Standing:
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
class Board:
    """Runs of one track on the same data, scored by the same metric on the same users."""

    competition: str
    fingerprint: str
    track: str
    metric: str
    metric_label: str  # such as "NDCG@10"
    k: int
    users: int  # how many were scored
    runs: list[Standing]  # best first; then those that leak, and those without a score


def rank_runs(runs: Sequence[Run]) -> list[Board]:
    """From runs in order of time. The boards of the latest run's data come last."""
    by_data: dict[str, list[Run]] = {}
    for run in runs:
        by_data[run.record.fingerprint] = [*by_data.pop(run.record.fingerprint, []), run]
    return [
        _board(comparable, track)
        for peers in by_data.values()
        for track in sorted({track for run in peers for track in run.record.tracks})
        for comparable in _scored_alike([run for run in peers if track in run.record.tracks], track)
    ]


def _scored_alike(runs: Sequence[Run], name: str) -> list[list[Run]]:
    """Group runs by their metric and their users. One without a score joins the latest group."""
    tracks = [run.track(name) for run in runs]
    latest_users = {track.metric_label: track.validation_users for track in tracks if track.score}
    groups: dict[tuple[str, int], list[Run]] = {}
    for run, track in zip(runs, tracks, strict=True):
        users = track.validation_users if track.score else latest_users.get(track.metric_label, 0)
        groups.setdefault((track.metric_label, users), []).append(run)
    return list(groups.values())


def _board(runs: Sequence[Run], name: str) -> Board:
    changes = changed_settings([run for run in runs if run.record.kind != "blend"])
    standings = [_standing(run, name, changes.get(run.id)) for run in runs]
    standings.sort(
        key=lambda row: (row.value is not None, not row.leaks, row.value, row.id), reverse=True
    )
    record, track = runs[0].record, runs[0].track(name)
    return Board(
        competition=record.competition,
        fingerprint=record.fingerprint,
        track=name,
        metric=track.metric,
        metric_label=track.metric_label,
        k=track.k,
        users=max(run.track(name).validation_users for run in runs),
        runs=standings,
    )


def _standing(run: Run, name: str, changes: list[str] | None) -> Standing:
    track = run.track(name)
    if changes is None:
        changes = [
            f"{member}={share:.2g}" for member, share in track.weights.get("all", {}).items()
        ]
    score = track.score
    return Standing(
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
        note=read_note(run),
    )
