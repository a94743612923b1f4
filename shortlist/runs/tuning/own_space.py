"""A search space of the user's own: for any dotted setting, a range or a list of choices."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, Self

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from pydantic import StrictFloat, StrictInt, model_validator

from shortlist.competition.errors import InputError
from shortlist.competition.options import Options
from shortlist.competition.table_specs import require

FORMS = "a list of choices, or a range such as {low = 4, high = 64}"


class Range(Options):
    low: StrictInt | StrictFloat
    high: StrictInt | StrictFloat
    log: bool | None = None  # by default, unless it starts at 0

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        require(self.low < self.high, "low must be below high.")
        require(self.low > 0 or not self.log, "a log scale must start above 0.")
        return self

    def distribution(self, whole: bool) -> BaseDistribution:
        log = self.low > 0 if self.log is None else self.log
        if whole and isinstance(self.low, int) and isinstance(self.high, int):
            return IntDistribution(self.low, self.high, log=log)
        return FloatDistribution(self.low, self.high, log=log)


def entries(space: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each dotted key with its range or choices, however the tables are nested."""
    for key, value in space.items():
        if isinstance(value, Mapping) and value.keys().isdisjoint(Range.model_fields):
            yield from entries(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def distribution_of(key: str, values: Any, whole: bool) -> BaseDistribution:
    """`whole` is false for a setting that takes fractions, even between two whole numbers."""
    if isinstance(values, tuple) and len(values) == 2:
        values = {"low": values[0], "high": values[1]}
    if isinstance(values, Mapping):
        return Range.parse(values, f"the space: {key}").distribution(whole)
    if not isinstance(values, list | tuple | range) or not values or None in values:
        raise InputError(f"the space: {key} is {values!r:.80}, but must be {FORMS}.")
    try:
        # Optuna stores only plain values, and a choice may be a list, so each is held as JSON.
        return CategoricalDistribution([*dict.fromkeys(map(json.dumps, values))])
    except TypeError as error:
        raise InputError(f"the space: {key}: {error}.") from None
