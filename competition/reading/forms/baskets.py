"""A sample whose rows are coming baskets: whose each is, and what is known of it already."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from shortlist.competition.arrays import Floats
from shortlist.competition.errors import InputError
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.folder import Sources
from shortlist.competition.reading.forms.joins import look_up
from shortlist.competition.reading.ids import among, require_ids
from shortlist.competition.table_specs import EventsSpec


@dataclass(frozen=True)
class ComingBaskets:
    key: str  # the events' column that names their basket
    ids: Column  # (rows,)
    owners: Column  # (rows,)
    context: dict[str, Floats]  # (rows,) those of the events' numbers that the baskets' table has

    @classmethod
    def read(cls, sources: Sources, events: EventsSpec, rows: Column) -> Self:
        for join in events.joins:
            table = sources.table(join.file, join, [join.id or join.on, events.user])
            if table.position(events.user) is not None:
                break
        else:
            raise InputError(
                f'{rows.file}: rows = "baskets" needs a table in events.joins that has each '
                f"basket's {events.user!r}."
            )
        known = [name for name in events.numbers if table.position(name) is not None]
        sheet, places = look_up(rows, join, table, [events.user, *known], known)
        places = places[rows.codes]
        rows.refuse_repeats()
        owners = require_ids(sheet[events.user].take(places))
        owners.refuse_repeats(f"has two baskets in {rows.file}, where only the next can be.")
        return cls(join.on, rows, owners, {name: sheet.numbers(name)[places] for name in known})

    def require_unfilled(self, keys_of_files: list[dict[str, pd.Index]]) -> None:
        """Given, for each file of events, the values of the columns that it is joined on."""
        problem = "has lines among the events, so there is nothing to predict. Remove one of them."
        for keys in keys_of_files:
            self.ids.refuse(among(self.ids.values, keys[self.key]), problem)
