"""The organisers' data as read from its files: ids are still text, and nothing is cut yet."""

from dataclasses import dataclass

import pandas as pd

from shortlist.competition.entities import Entities, Groups
from shortlist.competition.side_tables import SideTable
from shortlist.competition.spec import Spec
from shortlist.competition.table import TRAIN, Log


@dataclass(frozen=True)
class Data:
    """All that a holdout needs to make histories and folds."""

    spec: Spec
    tables: dict[str, Log]  # by the names in table.py, each in file order
    side_tables: dict[str, SideTable]
    users: Entities  # their declared table, and the summaries of the undated side tables
    items: Entities
    groups: dict[str, Groups]

    @property
    def item_ids(self) -> list[pd.Index]:
        """The items of each table that may bring any of its own."""
        sides = (table.rows for table in self.side_tables.values() if table.announces_items)
        return [self.items.ids, *(rows.item.categories for rows in (*self.tables.values(), *sides))]

    @property
    def log(self) -> Log:
        """The training events."""
        return self.tables[TRAIN]
