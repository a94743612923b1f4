"""The leak audit: before a run, the user's features and generators are tried on each fold.

Honest code can't know which events were hidden. A column is suspect if it all but gives a fold's
labels away (`leaks.py`), or fits their totals by user, item or context more closely than chance
allows (`totals.py`).

Code that reads only the history that it is given can't leak, however strong it is. It works as
well when the ids are shuffled, which is how it is recognised. Other code uses outside data:

- If it is suspect, the run is flagged as leaking.
- If its values in the training folds differ in kind from those at prediction, the run is refused.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import islice, product
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Bools, Floats
from shortlist.competition.errors import InputError
from shortlist.competition.fold import Fold
from shortlist.competition.history import History
from shortlist.competition.reading.ids import locate
from shortlist.competition.spec import AUDIENCES, Audience
from shortlist.competition.track import Track
from shortlist.ensembles.leaks import CandidateLabels
from shortlist.ensembles.totals import ITEM, USER, Key, WholeLog
from shortlist.features.feature import Columns, Feature, Pairs
from shortlist.models.generator import Generator
from shortlist.pipeline.evaluate import grouped_by_task
from shortlist.pipeline.fit import candidates_key, sampled_folds
from shortlist.pipeline.job import Job
from shortlist.pipeline.models import fit_feature, fit_generator, fit_pool, new_generator
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.trial import trial_of
from shortlist.store.record import leak_warning

# How many of a fold's rows are tried, and the fewest that anything is concluded from.
MOST_ROWS, FEWEST_ROWS = 1000, 20
# A column's coverage of the training users must be this share of its coverage at prediction.
LEAST_COVERAGE = 0.75
# A fixed table is taken for a model's in-sample scores if its AUC differs this much between folds
# that each have this many positives.
WIDEST_AUC_GAP, FEWEST_LABELS = 0.1, 100

ONLY_BLEND = (
    "Compute it from the history that it is given, or blend it: "
    "shortlist.blend([run, shortlist.Outside(test_scores, validation_scores)])."
)

Own: TypeAlias = type[Generator] | type[Feature]

logger = logging.getLogger("shortlist")


@dataclass(frozen=True)
class Probe:
    """The candidates of a sample of a fold's requests, on which the user's code is tried."""

    job: Job
    audience: Audience
    history: History
    pairs: Pairs
    truth: sparse.csr_array | None  # (requests, items), unless the labels are unknown
    later: Sequence[History]  # those that a leak may be computed from, the test's first
    _columns: dict[Own, Columns] = field(default_factory=dict, init=False)

    def columns(self, kind: Own) -> Columns:
        """There are none where the recipe doesn't use it."""
        if kind not in self._columns:
            self._columns[kind] = {}
            if _is_used(self.job.recipe, kind, self.history, self.audience):
                self._columns[kind] = _columns_of(self._fitted(kind), self.pairs)
        return self._columns[kind]

    def _fitted(self, kind: Own) -> Generator | Feature:
        fit = fit_generator if issubclass(kind, Generator) else fit_feature
        return fit(self.job, self.history, kind.name)

    @cached_property
    def labels(self) -> CandidateLabels | None:
        if self.truth is None:
            return None
        return CandidateLabels.of(self.pairs, self.truth, self.history, self.later[0])

    @cached_property
    def totals(self) -> list[WholeLog]:
        return [WholeLog(self.pairs, self.history, whole) for whole in self.later]

    def covered(self, kind: Own, column: str) -> Floats:
        """(rows,) 1 where the column is non-zero for any of the request's candidates."""
        values = self.columns(kind).get(column, np.zeros(len(self.pairs)))
        non_zero = np.bincount(self.pairs.row, np.nan_to_num(values) != 0, len(self.pairs.users))
        return np.sign(non_zero)

    def moved_to(self, history: History) -> tuple["Probe", Bools]:
        """The same pairs in another history, and (pairs,) which have an item that it knows."""
        pairs, own = self.pairs, self.history
        requests = replace(pairs.requests, users=history.user_rows(own.users.ids[pairs.users]))
        item = locate(own.items.ids, history.items.ids)[pairs.item]
        moved = Pairs(requests, pairs.row, item).take(item >= 0)
        return replace(self, history=history, pairs=moved, truth=None), item >= 0


def audit(job: Job, tracks: Sequence[Track], *, submitting: bool) -> dict[str, list[str]]:
    """By track, the features and generators that leak. Raises for any that would mislead."""
    competition, own = job.competition, job.recipe.own
    leaks: dict[str, list[str]] = {}
    doubts = set[str]()
    kinds: list[Own] = [*own.generators, *own.features]
    if not kinds:
        return leaks
    for group in grouped_by_task(competition, tracks):
        found = set()
        for audience in AUDIENCES:
            if asking := [track for track in group if track.spec.audience in (None, audience)]:
                checks = _audit_of_run(job, kinds, asking[0], audience, submitting)
                for kind in kinds:
                    if checks.leaks(kind):
                        found.add(kind.name)
                    elif doubt := checks.require_usable(kind):
                        doubts.add(doubt)
        leaks |= {track.name: sorted(found) for track in group}
    for doubt in sorted(doubts):
        logger.warning("%s", doubt)
    if names := sorted({name for found in leaks.values() for name in found}):
        logger.warning("%s", leak_warning(names))
    return leaks


def _audit_of_run(
    job: Job, kinds: list[Own], track: Track, audience: Audience, submitting: bool
) -> "Audit":
    folds, job = job.competition.folds(track), trial_of(job, track).applied_to(job)
    probe = partial(Probe, job, audience, later=[folds.history("test")])
    predicted = [*islice(folds.training_folds(None), 1)] if folds.validation() else []
    predicted += [folds.to_predict(None)] if submitting else []
    targets = [
        probe(fold.history, *_candidates_to_probe(job, fold, audience))
        for fold in predicted
        if len(fold.rows_of(audience))
        and any(_is_used(job.recipe, kind, fold.history, audience) for kind in kinds)
    ]
    if not targets or job.recipe.model:
        return Audit(targets, [])
    inner = sampled_folds(job, track, predicted[0], audience)
    return Audit(targets, [probe(fold.history, *rows.probed(MOST_ROWS)) for fold, rows in inner])


def _candidates_to_probe(
    job: Job, fold: Fold, audience: Audience
) -> tuple[Pairs, sparse.csr_array | None]:
    def gather() -> tuple[Pairs, sparse.csr_array | None]:
        rows = np.sort(np.random.default_rng(0).permutation(fold.rows_of(audience))[:MOST_ROWS])
        some = fold.take(rows).with_candidates()
        pairs = fit_pool(job, fold.history, fold.task, audience).gather(some.requests).pairs
        return pairs, None if fold.number is None else some.labels

    own = any(map(job.recipe.is_own, job.recipe.sources))
    return job.remember("probes", candidates_key(job, fold, audience), gather, own=own)


@dataclass(frozen=True)
class Audit:
    """The checks for one audience. In both lists, the latest fold comes first."""

    targets: Sequence[Probe]  # what is to be predicted
    inner: Sequence[Probe]  # the folds that the rankers learn from

    def leaks(self, kind: Own) -> bool:
        labelled = [probe for probe in (*self.targets, *self.inner[:1]) if probe.truth is not None]
        # The whole log's totals are the same in every fold, so one fold is enough to try them.
        return any(_leaks(kind, probe, probe is labelled[0]) for probe in labelled)

    def require_usable(self, kind: Own) -> str:
        """Raise if it would mislead the ranker. Gives a warning if it may leak unseen, or ""."""
        if not self.inner:
            return ""
        self._require_coverage(kind)
        self._require_values_to_predict_with(kind)
        return self._require_made_for_each_fold(kind)

    def _require_coverage(self, kind: Own) -> None:
        for target in self.targets:
            for column in target.columns(kind):
                wanted = target.covered(kind, column)
                training = np.concatenate([probe.covered(kind, column) for probe in self.inner])
                error = np.sqrt(sum(side.var() / len(side) for side in (wanted, training)))
                thin = training.mean() + 2 * error < LEAST_COVERAGE * wanted.mean()
                enough = min(len(wanted), len(training)) >= FEWEST_ROWS
                if thin and enough and _depends_on_ids(kind, target, column):
                    raise InputError(
                        f"{kind.name} has values for {wanted.mean():.0%} of the users to predict "
                        f"for, but for {training.mean():.0%} of those in the folds that the ranker "
                        f"learns from, so it would mislead the ranker. {ONLY_BLEND}"
                    )

    def _require_values_to_predict_with(self, kind: Own) -> None:
        training = self.inner[0]
        for column, target in product(training.columns(kind), self.targets):
            wanted = target.covered(kind, column)
            usual = training.covered(kind, column).mean() >= LEAST_COVERAGE
            lacking = len(wanted) >= FEWEST_ROWS and not wanted.any()
            if usual and lacking and _depends_on_ids(kind, training, column):
                raise InputError(
                    f"{kind.name} has values in the folds that the ranker learns from, but for "
                    f"none of the users to predict for. Give it values for those too. {ONLY_BLEND}"
                )

    def _require_made_for_each_fold(self, kind: Own) -> str:
        """One table of scores for all folds comes from a model that saw some of their labels."""
        earlier, later = self.inner[0], self.targets[0]
        by_pair = {n: c for n, c in earlier.columns(kind).items() if _is_by_pair(c, earlier.pairs)}
        if not by_pair:
            return ""
        moved, kept = earlier.moved_to(later.history)
        for column, again in moved.columns(kind).items():
            if column not in by_pair:
                continue
            known = ~np.isnan(values := by_pair[column][kept])
            if np.allclose(values[known], again[known]) and _depends_on_ids(kind, earlier, column):
                problem = f"{kind.name} gives the same scores whichever history it is handed"
                if issubclass(kind, Generator) or _is_in_sample(kind, column, earlier, later):
                    raise InputError(
                        f"{problem}, so it has none for the folds that the ranker learns from, and "
                        f"would mislead the ranker. {ONLY_BLEND}"
                    )
                return f"{problem}. If they come from the events, it leaks. {ONLY_BLEND}"
        return ""


def _leaks(kind: Own, probe: Probe, by_totals: bool) -> bool:
    """Whether a column knows the hidden events, and no longer does under shuffled ids."""

    def known_by(values: Floats) -> Key | None:
        if probe.labels and probe.labels.given_away_by(values):
            return USER
        keys = (whole.fitted_by(values) for whole in probe.totals if by_totals)
        return next(filter(None, keys), None)

    swapped = cache(partial(_with_swapped_ids, kind, probe))
    return any(
        name not in swapped(key) or not known_by(swapped(key)[name])
        for name, values in probe.columns(kind).items()
        if (key := known_by(values))
    )


def _depends_on_ids(kind: Own, probe: Probe, column: str) -> bool:
    """Whether the column comes from outside what it is handed, which includes the side tables."""
    swapped = _with_swapped_ids(kind, probe, USER, in_tables=True).get(column, np.nan)
    return not np.allclose(probe.columns(kind)[column], swapped, equal_nan=True)


def _with_swapped_ids(kind: Own, probe: Probe, key: Key, *, in_tables: bool = False) -> Columns:
    """Its columns for the same pairs, where each value of the key has another's name."""
    history, pairs = _swapped(probe.history, probe.pairs, key)
    if in_tables:
        ids = probe.history.users.ids, history.users.ids
        tables = {name: t.with_users_renamed(*ids) for name, t in history.side_tables.items()}
        history = replace(history, side_tables=tables)
    # Not through the job, which would hold the model, and knows no category by its names.
    if issubclass(kind, Generator):
        return _columns_of(new_generator(probe.job, history, kind.name), pairs)
    return _columns_of(kind(None).fit(history), pairs)


def _swapped(history: History, pairs: Pairs, key: Key) -> tuple[History, Pairs]:
    rng, requests = np.random.default_rng(0), pairs.requests

    def shuffled(ids: pd.Index) -> pd.Index:
        return ids[rng.permutation(len(ids))]

    if key == USER:
        order = np.arange(len(history.users))
        for audience in AUDIENCES:
            rows = np.flatnonzero(history.audience(audience)[:-1])  # the last row has no id
            order[rows] = rng.permutation(rows)
        history = replace(history, users=replace(history.users, ids=history.users.ids[order]))
        if requests.user_id is not None:
            requests = replace(requests, user_id=shuffled(requests.user_id))
    elif key == ITEM:
        history = replace(history, items=replace(history.items, ids=shuffled(history.items.ids)))
    elif key.role == "category":
        values = history.event_values | {key.name: shuffled(history.event_values[key.name])}
        history = replace(history, event_values=values)
    else:  # Numbers have no names, so the requests swap theirs.
        numbers = requests.numbers | {key.name: rng.permutation(requests.numbers[key.name])}
        requests = replace(requests, numbers=numbers)
    return history, replace(pairs, requests=requests)


def _is_used(recipe: Recipe, kind: Own, history: History, audience: Audience) -> bool:
    if issubclass(kind, Generator):
        return kind.name in recipe.sources_for(history, audience)
    return not recipe.model and kind.name in recipe.families_for(history, audience)


def _columns_of(model: Generator | Feature, pairs: Pairs) -> Columns:
    if isinstance(model, Generator):
        return {model.name: model.answer(pairs.requests).at(pairs.row, pairs.item)}
    return {name: np.asarray(values, np.float32) for name, values in model.columns(pairs).items()}


def _is_by_pair(values: Floats, pairs: Pairs) -> bool:
    """Whether the values differ among one user's candidates."""
    values = np.nan_to_num(values, nan=-np.inf)
    return bool(((values[1:] != values[:-1]) & (pairs.row[1:] == pairs.row[:-1])).any())


def _is_in_sample(kind: Own, column: str, *probes: Probe) -> bool:
    """Whether the column's AUC is far higher on one fold, as a model's is on its training data."""
    areas = [
        probe.labels.auc(probe.columns(kind)[column])
        for probe in probes
        if probe.labels and probe.labels.true.sum() >= FEWEST_LABELS
    ]
    return len(areas) > 1 and np.ptp(areas) > WIDEST_AUC_GAP
