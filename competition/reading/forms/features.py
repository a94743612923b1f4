"""Features of users or items in long form: a row for each id and feature, with its value."""

import logging
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.entities import Category, Entities
from shortlist.competition.errors import InputError
from shortlist.competition.reading.columns import MANY_CELLS, Column
from shortlist.competition.reading.ids import locate, match_accents
from shortlist.competition.reading.numbers import MISSING
from shortlist.competition.reading.tables import FIGURE, Sheet
from shortlist.competition.side_spec import SideTableSpec
from shortlist.competition.text import text_index

log = logging.getLogger("shortlist")

# Per file. More would be weights of words or tags, and each a mostly empty column.
MAX_COLUMNS = 100
NUMBER = rf"{FIGURE}|-?[\d.]+[eE][+-]?\d+"


@dataclass(frozen=True)
class LongForm:
    name: str  # of the table, and so of the category or numbers that it gives
    spec: SideTableSpec
    sheet: Sheet

    def added_to(self, entities: Entities, ids: Column) -> Entities:
        """`ids` are this file's, spelled as in `entities`, which lists them all."""
        owners = locate(ids.values, entities.ids)[ids.codes]
        categories, numbers = self._columns(owners, len(entities))
        for name in [*categories, *numbers]:
            if name in entities.categories or name in entities.numbers:
                raise InputError(
                    f"{self.sheet.file}: its feature {name!r} has the name of another. "
                    "Give its table another name."
                )
        return replace(
            entities,
            categories=entities.categories | categories,
            numbers=entities.numbers | numbers,
        )

    def _columns(self, owners: Ints, size: int) -> tuple[dict[str, Category], dict[str, Floats]]:
        """Features whose values are all ones make one category. Each other is a column."""
        name = self.name
        features = match_accents(self.sheet.ids(self.spec.feature or ""), text_index())
        values, worded = self._values(features)

        def features_where(rows: Bools) -> Bools:
            return np.bincount(features.codes[rows], minlength=len(features.values)) > 0

        given = ~np.isnan(values)
        # An id has one value of a quantity, so integers that it has several of are category codes.
        pairs = pd.DataFrame({"id": owners, "feature": features.codes, "value": values})[given]
        seconds = pairs.drop_duplicates().duplicated(["id", "feature"]).sum()
        several = seconds > (1 if len(pairs) > MANY_CELLS else 0)  # a lone one is refused below
        if several and (pairs.value % 1 == 0).all() and not pairs.value.isin([0, 1]).all():
            worded = worded | given
        apart = features_where(worded) | features_where(given & (values != 0) & (values != 1))
        if apart.sum() > MAX_COLUMNS:
            advice = f"has over {MAX_COLUMNS} features whose values aren't all ones"
            if worded.any():
                raise InputError(f"{self.sheet.file}: {advice}. Leave `value` out, or drop some.")
            log.info("%s: %s, so each counts as present or absent", self.sheet.file, advice)
            apart[:] = False

        categories, numbers = {}, {}
        if (tags := ~apart[features.codes] & given & (values != 0)).any():
            categories[name] = Category.of(owners[tags], features.take(tags).categorical(), size)
        for code in features.values.argsort():
            if not apart[code]:
                continue
            column = name if len(apart) == 1 else f"{name}_{features.values[code]}"
            rows = features.codes == code
            if worded[rows].any():
                labels = self.sheet[self.spec.value or ""].take(rows).categorical()
                categories[column] = Category.of(owners[rows], labels, size)
            else:
                numbers[column] = self._one_each(owners, values, rows & given, size)
        return categories, numbers

    def _values(self, features: Column) -> tuple[Floats, Bools]:
        """(rows,) the numbers, and whether a row's feature has words for values instead."""
        if self.spec.value is None:
            return np.ones(len(features)), np.zeros(len(features), bool)
        cells = self.sheet[self.spec.value]
        numeric = cells.matches(NUMBER) & ~(missing := cells.matches(MISSING))
        # A few words among a feature's numbers are typos, and are refused.
        votes = np.where(numeric, -1, ~missing)[cells.codes]
        worded = (np.bincount(features.codes, votes) > 0)[features.codes]
        values = np.full(len(cells), np.nan)
        values[~worded] = self.sheet.take(~worded).numbers(self.spec.value)
        return values, worded

    def _one_each(self, owners: Ints, values: Floats, rows: Bools, size: int) -> Floats:
        numbers = np.full(size, np.nan)
        numbers[owners[rows]] = values[rows]
        problem = "has two values for one feature. Keep one."
        self.sheet.refuse(
            self.spec.user or self.spec.item or "", rows & (numbers[owners] != values), problem
        )
        return numbers
