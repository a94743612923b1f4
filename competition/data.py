"""The organisers' data as read from its files: ids are still text, and nothing is cut yet."""

from dataclasses import dataclass

import pandas as pd

from shortlist.competition.entities import Entities, Groups
from shortlist.competition.side_tables import SideTable
from shortlist.competition.spec import Spec
from shortlist.competition.table import NEGATIVES, TRAIN, Log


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
    def declared_items(self) -> list[pd.Index]:
        """The items' own table's, and those of each side table that may bring new ones."""
        sides = (table.rows for table in self.side_tables.values() if table.announces_items)
        return [self.items.ids, *(rows.item.categories for rows in sides)]

    @property
    def item_ids(self) -> list[pd.Index]:
        """Those, and the items of each log."""
        return [*self.declared_items, *(log.item.categories for log in self.tables.values())]

    @property
    def log(self) -> Log:
        """The training events."""
        return self.tables[TRAIN]

    @property
    def training_logs(self) -> list[Log]:
        """The training events, and their negatives if there are any."""
        return [*filter(None, [self.log, self.tables.get(NEGATIVES)])]
