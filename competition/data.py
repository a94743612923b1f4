"""The organisers' data as read from its files: ids are still text, and nothing is cut yet."""

from dataclasses import dataclass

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
    def log(self) -> Log:
        """The training events."""
        return self.tables[TRAIN]
