"""A plain function of the history, as a family of features or as a generator.

The function is called for each fold, and is handed nothing from after it.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.api.frames.candidates import CANDIDATES, CUTOFF, CandidateValues
from shortlist.api.frames.events import events_frame, side_frame
from shortlist.api.frames.values import FunctionValues, cutoff_of
from shortlist.competition.arrays import Bools, Floats, Ints, places
from shortlist.competition.errors import InputError
from shortlist.competition.history import History
from shortlist.competition.naming import Naming
from shortlist.competition.requests import Requests
from shortlist.competition.table import Events
from shortlist.features.feature import CATEGORY, Columns, Feature, Pairs, facts_at
from shortlist.features.matrix.best import Best
from shortlist.features.matrix.sparse import lookup
from shortlist.models.generator import Generator
from shortlist.models.scores import Scores, SharedScores
from shortlist.pipeline.whole_lists import changed_column

# A parameter of this name gets the session prefixes, or all events if there are none.
OPENINGS = "openings"
# A parameter of this name gets the fold's side tables, by name.
TABLES = "tables"
# A function of the candidates is checked for leaks on this many test sessions and top items.
TRIED_SESSIONS, TRIED_ITEMS = 500, 20

Values: TypeAlias = FunctionValues | CandidateValues


@dataclass(frozen=True)
class Function:
    name: str
    call: Callable[..., Any]
    naming: Naming

    def on(self, history: History) -> Values:
        """Call the function. A private test prefix may only describe its own session."""
        events, learnable = history.events, history.learnable.events
        if self._takes(OPENINGS):
            prefixes = events.take(slice(-history.prefix_events, None))
            given = events_frame(history, self.naming, prefixes)
            result = self._result(history, learnable, openings=given)
            if not result.is_per_user and len(learnable) < len(events):
                return self._result(history, learnable, openings=given[:0])
            return result
        result = self._result(history, learnable)
        if len(learnable) == len(events) or not result.is_per_user:
            return result
        result = self._result(history, events)
        self._require_sessions_apart(history, result)
        return result

    def _takes(self, parameter: str) -> bool:
        """Whether to pass this argument. One with a default is left alone, except `openings`."""
        found = inspect.signature(self.call).parameters.get(parameter)
        return found is not None and (parameter == OPENINGS or found.default is found.empty)

    def _result(self, history: History, events: Events, **more: Any) -> Values:
        frame = events_frame(history, self.naming, events)
        if self._takes(CUTOFF):
            more[CUTOFF] = cutoff_of(history)
        if self._takes(TABLES):
            more[TABLES] = {n: side_frame(t, self.naming) for n, t in history.side_tables.items()}
        blaming = partial(_blaming, self.name, [*frame.columns])
        if self._takes(CANDIDATES):
            result = partial(_with_history, self.call, frame, more)
        else:
            result = blaming(self.call, frame, **more)
        if callable(result):
            return CandidateValues(partial(blaming, result), self.name, history, self.naming)
        return FunctionValues.of(result, self.name, history, self.naming)

    def _require_sessions_apart(self, history: History, whole: Values) -> None:
        """Half the test sessions' values must not change when the other half is removed."""
        events, known = history.events, len(history.learnable.events)
        sessions = np.unique(events.user[known:])[::2]
        kept = (np.arange(len(events)) < known) | np.isin(events.user, sessions)
        half = self._result(history, events.take(kept))
        if isinstance(whole, FunctionValues) and isinstance(half, FunctionValues):
            keys = np.union1d(
                *(p.keys[np.isin(p.keys // p.width, sessions)] for p in (whole, half))
            )
            before, after = (facts_at(part.keys, part.columns, keys) for part in (whole, half))
        else:
            users, items = sessions[:TRIED_SESSIONS], history.best_sellers(TRIED_ITEMS)
            pairs = Pairs.of_all(users, items)
            before, after = whole.at(pairs), half.at(pairs)
        if column := changed_column(before, after):
            raise InputError(
                f"{self.name}: a test session's {column!r} depends on other test sessions, "
                "whose prefixes may hold its answer. Write the function as "
                f"f(history, {OPENINGS}): learn from `history`, and describe `{OPENINGS}`."
            )


def _with_history(
    call: Callable[..., Any], history: pd.DataFrame, more: dict[str, Any], candidates: pd.DataFrame
) -> Any:
    # A column that one call adds must not be there for the next.
    return call(history.copy(deep=False), candidates=candidates, **more)


def _blaming(
    name: str, columns: list[str], call: Callable[..., Any], /, *given: Any, **more: Any
) -> Any:
    try:
        return call(*given, **more)
    except Exception as error:
        advice = f" The history has the declared columns alone: {', '.join(columns)}."
        raise InputError(
            f"{name} raised {type(error).__name__}: {error}."
            + advice * isinstance(error, KeyError | AttributeError)
        ) from error


class _FromFunction:
    function: ClassVar[Function]
    name: ClassVar[str]

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the result alone. It holds the function only if that takes `candidates`."""
        (base,) = type(self).__bases__
        return object.__new__, (base,), vars(self) | {"name": self.name}


class FunctionFeature(_FromFunction, Feature):
    def fit(self, history: History) -> Self:
        self.history, self.result = history, self.function.on(history)
        by_request = isinstance(self.result, CandidateValues) or self.result.has_cold_users
        vars(self)["reads_context"] = by_request
        return self

    def columns(self, pairs: Pairs) -> Columns:
        return self.result.at(pairs)


class FunctionGenerator(_FromFunction, Generator):
    serves_new_users = True

    def fit(self, history: History) -> Self:
        self.history = history
        self.learn(history)
        return self

    def learn(self, history: History) -> None:
        result = self.function.on(history)
        if isinstance(result, CandidateValues):
            raise InputError(f"{self.name} is to find the candidates, so it can't be given them.")
        keys = [key for key in (result.user_key, result.item_key) if key]
        if keys and (not result.item_key or any(key.members is not None for key in keys)):
            by = " and ".join(repr(key.column) for key in keys)
            raise InputError(f"{self.name} returned rows by {by}. Give scores by item, or by pair.")
        if all(name.endswith(CATEGORY) for name in result.columns) and result.columns:
            raise InputError(f"{self.name} returned categories. A generator gives scores.")
        if len(result.columns) > 1 and "score" not in result.columns:
            raise InputError(
                f"{self.name} returned the columns {', '.join(result.columns)}. A generator gives "
                "one column of scores: keep one, or name it `score`."
            )
        values = result.columns.get("score", next(iter(result.columns.values()), np.zeros(0)))
        kept = ~np.isnan(values) & history.available[result.keys % result.width]
        order = np.flatnonzero(kept)
        if not result.is_per_user:
            order = order[np.argsort(-values[order], kind="stable")]
        self.result = replace(result, keys=result.keys[order], columns={"score": values[order]})
        vars(self)["reads_context"] = result.has_cold_users

    def answer(self, requests: Requests) -> Scores:
        return self.scores(self.result.user_rows(requests))

    def scores(self, users: Ints) -> Scores:
        keys, values, width = self.result.keys, self.result.columns["score"], self.result.width
        if not self.result.is_per_user:
            return SharedScores(keys.astype(np.int32), values, len(users))
        starts, ends = (np.searchsorted(keys, (users + n) * np.int64(width)) for n in (0, 1))
        rows = np.repeat(np.arange(len(users), dtype=np.int32), ends - starts)
        entries = starts[rows] + places(rows)
        items = (keys[entries] % width).astype(np.int32)
        return PairScores(rows, items, values[entries], (len(users), len(self.history.items)))


@dataclass(frozen=True)
class PairScores(Scores):
    """Scores of any sign for a few items of each user."""

    rows: Ints  # (pairs,) ascending
    items: Ints  # (pairs,) ascending within a row
    values: Floats  # (pairs,)
    shape: tuple[int, int]

    def best(self, n: int, skip: sparse.csr_array | None = None) -> Best:
        kept = slice(None) if skip is None else lookup(skip, self.rows, self.items) == 0
        return Best.of_pairs(self.rows[kept], self.items[kept], self.values[kept], self.shape[0], n)

    def only(self, allowed: Bools) -> "PairScores":
        kept = allowed[self.items]
        return PairScores(self.rows[kept], self.items[kept], self.values[kept], self.shape)

    def at(self, rows: Ints, items: Ints) -> Floats:
        width = np.int64(self.shape[1])
        keys, wanted = self.rows * width + self.items, rows * width + items
        return facts_at(keys, {"score": self.values}, wanted)["score"]


def subclass_for(base: type, name: str, call: Callable[..., Any], naming: Naming) -> Any:
    """A `FunctionFeature` or `FunctionGenerator` that has the function's name and docstring."""
    fields = {"name": name, "function": Function(name, call, naming)}
    return type(name, (base,), fields | {"__doc__": unwrapped(call).__doc__})


def unwrapped(call: Callable[..., Any]) -> Callable[..., Any]:
    return unwrapped(call.func) if isinstance(call, partial) else call
