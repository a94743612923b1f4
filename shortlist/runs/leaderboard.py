"""Rank runs among those that they are comparable with, and show how each differs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from statistics import fmean, stdev

from shortlist.competition.errors import InputError, suggest
from shortlist.runs.differences import all_but_the_seed, changed_settings
from shortlist.store.folder import Run, list_runs
from shortlist.store.record import Backtest, TrackRecord
from shortlist.store.uploads import public_score


@dataclass(frozen=True)
class SeedGroup:
    """Scored runs that differ in their seed alone."""

    runs: list[str]  # their ids, the best first
    mean: float
    spread: float  # the standard deviation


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
    seed: int
    seeds: SeedGroup | None = None  # the group that it belongs to


@dataclass(frozen=True)
class Leaderboard:
    """Runs of one track, scored by the same metric on the same users and labels."""

    competition: str
    fingerprint: str  # of the latest run's data
    track: str
    metric: str
    metric_label: str  # such as "NDCG@10"
    k: int
    users: int  # how many were scored
    caveats: list[str]
    # Best first, with a recipe's seeds together by their mean. Then those that leak, and those
    # without a score.
    runs: list[RankedRun]


def leaderboards(out: Path, run: Run | None = None, track: str | None = None) -> list[Leaderboard]:
    """Of the runs in `out`. `run` and `track` narrow them."""
    boards = rank_runs([run] if run else list_runs(out))
    if track is not None and track not in (tracks := sorted({board.track for board in boards})):
        raise InputError(f"no run has the track {track!r}. {suggest(track, tracks)}")
    return [board for board in boards if track in (None, board.track)]


def rank_runs(runs: Sequence[Run]) -> list[Leaderboard]:
    """Group runs, given oldest first, into leaderboards. The latest run's data comes last."""
    by_data: dict[str, list[Run]] = {}
    first_data: dict[str, str] = {}  # by data fingerprint, and by hash of labels
    for run in runs:
        marks = [
            run.record.fingerprint,
            *filter(None, (t.labels for t in run.record.tracks.values())),
        ]
        data = next((first_data[mark] for mark in marks if mark in first_data), marks[0])
        first_data = dict.fromkeys(marks, data) | first_data
        by_data[data] = [*by_data.pop(data, []), run]
    return [
        _leaderboard(comparable, track)
        for peers in by_data.values()
        for track in sorted({track for run in peers for track in run.record.tracks})
        for comparable in _scored_alike([run for run in peers if track in run.record.tracks], track)
    ]


def _scored_alike(runs: Sequence[Run], name: str) -> list[list[Run]]:
    """Group runs by their metric and their labels. One without a score joins the latest group.

    A record with no hash of its labels joins the unadjusted runs that scored as many users.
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
    record, track = runs[-1].record, runs[-1].track(name)
    ranked = [
        _as_seeds([_ranked_run(run, name, changes.get(run.id)) for run in group], track)
        for group in _by_recipe(runs, name)
    ]

    def merit(rows: list[RankedRun]) -> tuple[bool, bool, float, str]:
        mean, leaks = fmean(row.value or 0 for row in rows), any(row.leaks for row in rows)
        return rows[0].value is not None, not leaks, track.gain(mean), rows[0].id

    ranked.sort(key=merit, reverse=True)
    return Leaderboard(
        competition=record.competition,
        fingerprint=record.fingerprint,
        track=name,
        metric=track.metric,
        metric_label=track.metric_label,
        k=track.k,
        users=max(run.track(name).validation_users for run in runs),
        caveats=[*dict.fromkeys(line for run in runs for line in run.track(name).caveats)],
        runs=[row for rows in ranked for row in rows],
    )


def _by_recipe(runs: Sequence[Run], name: str) -> list[list[Run]]:
    """Group the seeds of each recipe. A repeated seed, a blend and an unscored run stand alone."""
    groups: dict[str, dict[int, Run]] = {}
    for run in runs:
        record = run.record
        key = (
            all_but_the_seed(record) if record.kind != "blend" and run.track(name).score else run.id
        )
        if record.seed in groups.get(key, {}):
            key = run.id
        groups.setdefault(key, {})[record.seed] = run
    return [[*group.values()] for group in groups.values()]


def _as_seeds(rows: list[RankedRun], track: TrackRecord) -> list[RankedRun]:
    if len(rows) == 1:
        return rows
    rows = sorted(rows, key=lambda row: (track.gain(row.value or 0), row.id), reverse=True)
    values = [row.value or 0 for row in rows]
    seeds = SeedGroup([row.id for row in rows], fmean(values), stdev(values))
    return [replace(row, seeds=seeds) for row in rows]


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
        seed=run.record.seed,
    )
