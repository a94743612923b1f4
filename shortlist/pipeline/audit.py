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
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import islice, product
from typing import Self, TypeAlias

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats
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
from shortlist.pipeline.fit import training_folds
from shortlist.pipeline.job import Job
from shortlist.pipeline.models import fit_feature, fit_generator, fit_pool, new_generator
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
    """The candidates of a sample of a fold's requests, and the user's columns for them."""

    pairs: Pairs
    columns: dict[Own, Columns]
    fold: Fold
    whole: History  # the history of the test

    @classmethod
    def of(cls, job: Job, fold: Fold, audience: Audience, whole: History) -> Self | None:
        history, rng = fold.history, np.random.default_rng(0)
        rows = np.sort(rng.permutation(fold.rows_of(audience))[:MOST_ROWS])
        if len(rows) == 0 or not (kinds := _own_kinds(job, history, audience)):
            return None
        fold = fold.take(rows).with_candidates()
        pairs = fit_pool(job, history, fold.task, audience).gather(fold.requests).pairs
        return cls(pairs, {n: _columns(job, n, history, pairs) for n in kinds}, fold, whole)

    @property
    def history(self) -> History:
        return self.fold.history

    @cached_property
    def labels(self) -> CandidateLabels | None:
        """None for the test."""
        if self.fold.number is None:
            return None
        return CandidateLabels.of(self.pairs, self.fold.labels, self.history, self.whole)

    @cached_property
    def totals(self) -> WholeLog:
        return WholeLog(self.pairs, self.history, self.whole)

    def covered(self, kind: Own, column: str) -> Floats:
        """(rows,) 1 where the column is non-zero for any of the request's candidates."""
        values = self.columns.get(kind, {}).get(column, np.zeros(len(self.pairs)))
        non_zero = np.bincount(self.pairs.row, np.nan_to_num(values) != 0, len(self.pairs.users))
        return np.sign(non_zero)


def audit(job: Job, tracks: Sequence[Track], *, submitting: bool) -> dict[str, list[str]]:
    """By track, the features and generators that leak."""
    competition, own = job.competition, job.recipe.own
    leaks: dict[str, list[str]] = {}
    if not (own.features or own.generators):
        return leaks
    for group in grouped_by_task(competition, tracks):
        found = set()
        for audience in AUDIENCES:
            if asking := [track for track in group if track.spec.audience in (None, audience)]:
                found |= _Audit(job, asking[0], audience, submitting).leaks()
        leaks |= {track.name: sorted(found) for track in group}
    if names := sorted({name for found in leaks.values() for name in found}):
        logger.warning("%s", leak_warning(names))
    return leaks


class _Audit:
    def __init__(self, job: Job, track: Track, audience: Audience, submitting: bool) -> None:
        folds = job.competition.folds(track)
        self.job = job = trial_of(job, track).applied_to(job)

        def probes(some: Iterable[Fold]) -> list[Probe]:
            found = (Probe.of(job, fold, audience, folds.history("test")) for fold in some)
            return [*filter(None, found)]

        # What is to be predicted, and the folds that the rankers learn from; the latest first.
        predicted = [*islice(folds.training_folds(None), 1)] if folds.validation() else []
        predicted += [folds.to_predict(None)] if submitting else []
        self.targets, self.inner = probes(predicted), []
        if self.targets and not job.recipe.model:
            self.inner = probes(f for f, _ in training_folds(job, track, predicted[0], audience))

    def leaks(self) -> set[str]:
        """The names of the parts that leak. Raises for any other that would mislead the ranker."""
        probes = [*self.targets, *self.inner[:1]]
        kinds = dict.fromkeys(kind for probe in probes for kind in probe.columns)
        labelled = [probe for probe in probes if probe.labels]
        # The whole log's totals are the same in every fold, so one fold is enough to try them.
        leaking = {
            kind
            for kind in kinds
            if any(self._leaks(kind, probe, probe is labelled[0]) for probe in labelled)
        }
        for kind in kinds:
            if self.inner and kind not in leaking:
                self._require_coverage(kind)
                self._require_values_to_predict_with(kind)
                self._require_made_for_each_fold(kind)
        return {kind.name for kind in leaking}

    def _leaks(self, kind: Own, probe: Probe, by_totals: bool) -> bool:
        """Whether a column knows the hidden events, and no longer does under shuffled ids."""

        def known_by(values: Floats) -> Key | None:
            if probe.labels and probe.labels.given_away_by(values):
                return USER
            return probe.totals.fitted_by(values) if by_totals else None

        swapped = cache(partial(self._with_swapped_ids, kind, probe))
        return any(
            name not in swapped(key) or not known_by(swapped(key)[name])
            for name, values in probe.columns.get(kind, {}).items()
            if (key := known_by(values))
        )

    def _require_coverage(self, kind: Own) -> None:
        for target in self.targets:
            for column in target.columns.get(kind, {}):
                wanted = target.covered(kind, column)
                training = np.concatenate([probe.covered(kind, column) for probe in self.inner])
                error = np.sqrt(sum(side.var() / len(side) for side in (wanted, training)))
                thin = training.mean() + 2 * error < LEAST_COVERAGE * wanted.mean()
                enough = min(len(wanted), len(training)) >= FEWEST_ROWS
                if thin and enough and self._depends_on_ids(kind, target, column):
                    raise InputError(
                        f"{kind.name} has values for {wanted.mean():.0%} of the users to predict "
                        f"for, but for {training.mean():.0%} of those in the folds that the ranker "
                        f"learns from, so it would mislead the ranker. {ONLY_BLEND}"
                    )

    def _require_values_to_predict_with(self, kind: Own) -> None:
        training = self.inner[0]
        for column, target in product(training.columns.get(kind, {}), self.targets):
            wanted = target.covered(kind, column)
            usual = training.covered(kind, column).mean() >= LEAST_COVERAGE
            lacking = len(wanted) >= FEWEST_ROWS and not wanted.any()
            if usual and lacking and self._depends_on_ids(kind, training, column):
                raise InputError(
                    f"{kind.name} has values in the folds that the ranker learns from, but for "
                    f"none of the users to predict for. Give it values for those too. {ONLY_BLEND}"
                )

    def _require_made_for_each_fold(self, kind: Own) -> None:
        """One table of scores for all folds comes from a model that saw some of their labels."""
        earlier, later = self.inner[0], self.targets[0]
        if kind not in earlier.columns or kind not in later.columns:
            return
        pairs, ids = earlier.pairs, earlier.history
        users = later.history.user_rows(ids.users.ids[pairs.users])
        same_pairs = replace(
            pairs,
            requests=replace(pairs.requests, users=users),
            item=locate(ids.items.ids, later.history.items.ids)[pairs.item],
        )
        again = _columns(self.job, kind, later.history, same_pairs)
        for column, values in earlier.columns[kind].items():
            known = ~np.isnan(values)
            fixed = column in again and np.allclose(values[known], again[column][known])
            if not (
                fixed and _is_by_pair(values, pairs) and self._depends_on_ids(kind, earlier, column)
            ):
                continue
            problem = f"{kind.name} gives the same scores whichever history it is handed"
            if issubclass(kind, Generator) or _is_in_sample(kind, column, earlier, later):
                raise InputError(
                    f"{problem}, so it has none for the folds that the ranker learns from, and "
                    f"would mislead the ranker. {ONLY_BLEND}"
                )
            logger.warning("%s. If they come from the events, it leaks. %s", problem, ONLY_BLEND)
            return

    def _depends_on_ids(self, kind: Own, probe: Probe, column: str) -> bool:
        swapped = self._with_swapped_ids(kind, probe, USER).get(column, np.nan)
        return not np.allclose(probe.columns[kind][column], swapped, equal_nan=True)

    def _with_swapped_ids(self, kind: Own, probe: Probe, key: Key) -> Columns:
        """Its columns for the same pairs, where each value of the key has another's name."""
        history, pairs = _swapped(probe.history, probe.pairs, key)
        # Not through the job, which would hold the model, and knows no category by its names.
        if issubclass(kind, Generator):
            return _columns_of(new_generator(self.job, history, kind.name), pairs)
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


def _own_kinds(job: Job, history: History, audience: Audience) -> list[Own]:
    """The user's generators and features that the recipe uses for this audience."""
    recipe = job.recipe
    sources = recipe.sources_for(history, audience)
    families = [] if recipe.model else recipe.families_for(history, audience)
    return [
        *(kind for kind in recipe.own.generators if kind.name in sources),
        *(kind for kind in recipe.own.features if kind.name in families),
    ]


def _columns(job: Job, kind: Own, history: History, pairs: Pairs) -> Columns:
    if issubclass(kind, Generator):
        return _columns_of(fit_generator(job, history, kind.name), pairs)
    return _columns_of(fit_feature(job, history, kind.name), pairs)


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
        probe.labels.auc(probe.columns[kind][column])
        for probe in probes
        if probe.labels and probe.labels.true.sum() >= FEWEST_LABELS
    ]
    return len(areas) > 1 and np.ptp(areas) > WIDEST_AUC_GAP
