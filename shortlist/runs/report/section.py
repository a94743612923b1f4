"""A track's part of the page. Whatever the run has no numbers for is left out."""

import logging
from dataclasses import dataclass, field

import pandas as pd
from markupsafe import Markup

from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.ensembles.ensemble import POOL
from shortlist.runs.comparing.columns import By, find_columns
from shortlist.runs.comparing.luck import FEWEST_USERS
from shortlist.runs.comparing.segments import score_segments
from shortlist.runs.leaderboard import RankedRun
from shortlist.runs.misses import misses_table, why_unrecorded
from shortlist.runs.outdated import validation_for, why_outdated
from shortlist.runs.report import charts
from shortlist.runs.report.samples import SampleUser, draw_samples
from shortlist.store.folder import Run
from shortlist.store.record import ModelScore, TrackRecord
from shortlist.store.uploads import public_score
from shortlist.submissions.read import read_predictions

logger = logging.getLogger("shortlist")

FEATURES_SHOWN, COLUMNS_SHOWN = 12, 8


@dataclass
class TrackSection:
    name: str
    track: TrackRecord
    public_score: float | None
    charts: dict[str, Markup] = field(default_factory=dict)
    segments: dict[str, Markup] = field(default_factory=dict)  # a chart for each cut
    misses: pd.DataFrame | None = None
    shift: pd.DataFrame = field(default_factory=pd.DataFrame)  # train beside test, by column
    no_pool: str | None = None  # why there is no candidate recall to show
    notes: list[str] = field(default_factory=list)
    samples: list[SampleUser] = field(default_factory=list)
    outdated: str | None = None  # why its validation predictions can't be scored
    has_truth: bool = False  # whether the labels that the run was scored on can still be made

    @property
    def perfect(self) -> float | None:
        """The oracle score: that of a perfect ranker on the candidate pool."""
        return pool.perfect if (pool := self.track.recall.get(POOL)) else None

    @property
    def meanings(self) -> dict[str, str]:
        """Descriptions of the features in the importance chart. Older records have none."""
        known = self.track.meanings
        return {name: known[name] for name in _strongest_features(self.track) if name in known}


def build_section(
    run: Run, name: str, peers: list[RankedRun], competition: Competition | None, by: By
) -> TrackSection:
    """`peers` are the runs that this one can be compared with."""
    track = run.track(name)
    section = TrackSection(name, track, public_score(run, name))
    section.charts = _record_charts(track) | _history_charts(track, peers, run.id)
    if track.true_items:
        section.misses = misses_table(run, name)
    if track.score and section.perfect is None:
        section.no_pool = why_unrecorded(run, name)
    if track.demand:
        ids = [point.item for point in track.demand]
        titles = competition.titles(ids) if competition else ids
        section.charts["demand"] = charts.demand(track.demand, titles)
    if competition and (track.score or track.submission):
        try:
            _add_users(section, run, competition, by)
        except InputError as error:
            logger.warning("%s has no segments or samples: %s", name, error)
    return section


def _strongest_features(track: TrackRecord) -> dict[str, float]:
    return dict(sorted(track.importance.items(), key=lambda pair: -pair[1])[:FEATURES_SHOWN])


def _record_charts(track: TrackRecord) -> dict[str, Markup]:
    drawn = {}
    if track.scores:
        chosen = f"{track.model} (tuned)" if track.tuned else track.model
        ranked = track.ranked_scores.items()
        scores = {chosen if model == track.model else model: score for model, score in ranked}
        notes = [f"{score.value:.4f}" for score in scores.values()]
        drawn["scores"] = charts.intervals(scores, notes, track.metric_label, chosen)
    if track.backtest:
        scored = [fold for fold in reversed(track.folds) if track.model in fold.scores]
        folds = {fold.name: fold.scores[track.model] for fold in scored}
        notes = [f"{folds[fold.name].value:.4f} · {fold.users:,}" for fold in scored]
        drawn["folds"] = charts.intervals(folds, notes, track.metric_label)
    if track.recall:
        sources = sorted(track.recall.items(), key=lambda pair: -pair[1].recall)
        notes = [f"{r.recall:.0%} · {r.hit_rate:.0%} · {r.candidates:.0f}" for _, r in sources]
        recall = {source: found.recall for source, found in sources}
        drawn["recall"] = charts.shares(recall, notes, "recall", POOL)
    if only := {name: found.only for name, found in track.recall.items() if found.only is not None}:
        only = dict(sorted(only.items(), key=lambda pair: -pair[1]))
        drawn["only"] = charts.shares(only, [f"{share:.1%}" for share in only.values()], "recall")
    if track.importance:
        gains = _strongest_features(track)
        notes = [f"{gain:.1%}" for gain in gains.values()]
        drawn["importance"] = charts.shares(gains, notes, "share of the ranker's gain")
    weights = {
        member if len(track.weights) == 1 else f"{audience}: {member}": weight
        for audience, members in track.weights.items()
        for member, weight in members.items()
        if weight > 0
    }
    if len(weights) > 1:
        notes = [f"{weight:.0%}" for weight in weights.values()]
        drawn["weights"] = charts.shares(weights, notes, "weight")
    return drawn


def _history_charts(track: TrackRecord, peers: list[RankedRun], chosen: str) -> dict[str, Markup]:
    drawn, axis = {}, track.metric_label
    # Another run that leaks would pass for the best so far.
    shown = [run for run in peers if run.id == chosen or not run.leaks]
    scored = sorted((run for run in shown if run.value is not None), key=lambda run: run.started)
    if len(scored) > 1:
        drawn["progress"] = charts.progress(scored, axis, chosen, track.lower_is_better)
    if uploaded := [run for run in scored if run.public_score is not None]:
        drawn["leaderboard"] = charts.leaderboard(uploaded, axis, chosen)
    return drawn


def _add_users(section: TrackSection, run: Run, competition: Competition, by: By) -> None:
    """Add the parts that need the data as well as the record: segment scores and samples."""
    track = competition.track(section.name)
    section.shift = competition.holdout(track).shift.table()[:COLUMNS_SHOWN]
    validation = None
    if section.track.score and competition.folds(track).validation():
        validation = validation_for([run.validation(track.name)], competition, track)
        section.outdated = why_outdated(run.validation(track.name), competition, validation)
    if validation is None or section.outdated:
        if section.outdated:
            logger.warning("%s has no segments or hits, as %s", track.name, section.outdated)
        if section.track.submission:
            submitted = read_predictions(run.predicted(track.name), competition, track)
            section.samples = draw_samples(competition, track, submitted, None, run.record.seed)
        return
    truth, section.has_truth = validation.truth, True
    predictions = read_predictions(run.validation(track.name), competition, track).reindex(
        truth.users
    )
    section.samples = draw_samples(competition, track, predictions, truth, run.record.seed)
    asked = [(column.name, [column]) for column in find_columns(by, validation)]
    for name, columns in [("segment", []), *asked]:
        try:
            table = score_segments(predictions, validation, columns)
        except InputError as error:
            logger.warning("%s", error)
            section.notes.append(str(error))
            continue
        # The wide interval of a handful of users would squeeze the others to nothing.
        if len(table := table[table.users >= FEWEST_USERS]):
            section.segments[name] = _segments_chart(table, name, str(track.metric))


def _segments_chart(table: pd.DataFrame, cut: str, axis: str) -> Markup:
    scores = {
        row.Index.removeprefix(f"{cut}: "): ModelScore(value=row.score, low=row.low, high=row.high)
        for row in table.itertuples()
    }
    notes = [f"{row.score:.4f} · {row.users:,}" for row in table.itertuples()]
    return charts.intervals(scores, notes, axis)
