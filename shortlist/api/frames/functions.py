"""A plain function of the history, as a family of features or as a generator.

The function is called once for each fold, and is handed nothing from after it.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.api.frames.events import events_frame
from shortlist.api.frames.naming import Naming
from shortlist.api.frames.values import FunctionValues
from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.errors import InputError
from shortlist.competition.events import Events
from shortlist.competition.history import History
from shortlist.features.feature import Columns, Feature, Pairs, facts_at
from shortlist.features.matrix.best import Best
from shortlist.features.matrix.groupwise import places
from shortlist.features.matrix.sparse import lookup
from shortlist.models.generator import Generator
from shortlist.models.scores import Scores, SharedScores

# A function with a parameter of this name is given the events of the users to describe.
OPENINGS = "openings"


@dataclass(frozen=True)
class Function:
    name: str
    call: Callable[..., Any]
    naming: Naming

    def on(self, history: History) -> FunctionValues:
        """Its result. Private openings describe their own session, and teach nothing."""
        events, learnable = history.events, history.learnable.events
        if OPENINGS in inspect.signature(self.call).parameters:
            openings = events.take(slice(-history.openings, None))  # without any, all the events
            given = events_frame(history, self.naming, openings)
            result = self._result(history, learnable, openings=given)
            if result.by == "item" and len(learnable) < len(events):
                return self._result(history, learnable, openings=given[:0])
            return result
        result = self._result(history, learnable)
        if len(learnable) == len(events) or result.by == "item":
            return result
        result = self._result(history, events)
        self._require_sessions_apart(history, result)
        return result

    def _result(self, history: History, events: Events, **more: pd.DataFrame) -> FunctionValues:
        frame = events_frame(history, self.naming, events)
        columns = ", ".join(frame.columns)
        try:
            result = self.call(frame, **more)
        except Exception as error:
            advice = f" The history has the declared columns alone: {columns}."
            raise InputError(
                f"{self.name} raised {type(error).__name__}: {error}."
                + advice * isinstance(error, KeyError | AttributeError)
            ) from error
        return FunctionValues.of(result, self.name, history, self.naming)

    def _require_sessions_apart(self, history: History, whole: FunctionValues) -> None:
        """What is said of half the test sessions must not change when the others are taken away."""
        events, known = history.events, len(history.learnable.events)
        sessions = np.unique(events.user[known:])[::2]
        kept = (np.arange(len(events)) < known) | np.isin(events.user, sessions)
        half = self._result(history, events.take(kept))
        keys = np.union1d(*(part.keys[np.isin(part.users, sessions)] for part in (whole, half)))
        before, after = (facts_at(part.keys, part.columns, keys) for part in (whole, half))
        for column, values in before.items():
            if not np.allclose(values, after.get(column, np.nan), equal_nan=True):
                raise InputError(
                    f"{self.name}: a test session's {column!r} depends on other test sessions, "
                    "whose openings may hold its answer. Write the function as "
                    f"f(history, {OPENINGS}): learn from `history`, and describe `{OPENINGS}`."
                )


class _FromFunction:
    function: ClassVar[Function]
    name: ClassVar[str]

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker gets the result alone. The function, and whatever it refers to, stays here."""
        (base,) = type(self).__bases__
        return object.__new__, (base,), vars(self) | {"name": self.name}


class FunctionFeature(_FromFunction, Feature):
    def fit(self, history: History) -> Self:
        self.history, self.result = history, self.function.on(history)
        return self

    def columns(self, pairs: Pairs) -> Columns:
        return self.result.at(pairs.user, pairs.item)


class FunctionGenerator(_FromFunction, Generator):
    serves_new_users = True
    serves_new_items = True

    def fit(self, history: History) -> Self:
        self.history = history
        self.learn(history)
        return self

    def learn(self, history: History) -> None:
        result = self.function.on(history)
        if result.by == "user":
            raise InputError(f"{self.name} returned no items. Give scores by item, or by pair.")
        if len(result.columns) > 1 and "score" not in result.columns:
            raise InputError(
                f"{self.name} returned the columns {', '.join(result.columns)}. A generator gives "
                "one column of scores: keep one, or name it `score`."
            )
        values = result.columns.get("score", next(iter(result.columns.values()), np.zeros(0)))
        kept = ~np.isnan(values) & history.available[result.keys % result.items]
        order = np.flatnonzero(kept)
        if result.by == "item":
            order = order[np.argsort(-values[order], kind="stable")]
        self.result = replace(result, keys=result.keys[order], columns={"score": values[order]})

    def scores(self, users: Ints) -> Scores:
        keys, values, width = self.result.keys, self.result.columns["score"], self.result.items
        if self.result.by == "item":
            return SharedScores(keys.astype(np.int32), values, len(users))
        starts, ends = (np.searchsorted(keys, (users + n) * np.int64(width)) for n in (0, 1))
        rows = np.repeat(np.arange(len(users), dtype=np.int32), ends - starts)
        entries = starts[rows] + places(rows)
        items = (keys[entries] % width).astype(np.int32)
        return PairScores(rows, items, values[entries], (len(users), width))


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
