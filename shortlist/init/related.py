"""Files with the log's columns: more events, the test sessions' openings, or perhaps answers."""

from dataclasses import dataclass, field

import pandas as pd

from shortlist.competition.arrays import Ints
from shortlist.init.fields import FEW, MOST, Field
from shortlist.init.hints import Hint
from shortlist.init.log import LogTable
from shortlist.init.survey import SurveyedTable
from shortlist.init.targets import Targets


@dataclass(frozen=True)
class EventFiles:
    parts: list[SurveyedTable]  # the largest first
    openings: SurveyedTable | None = None
    left_out: dict[str, str] = field(default_factory=dict)  # by file, why

    @property
    def tables(self) -> list[SurveyedTable]:
        return [*self.parts, self.openings] if self.openings else self.parts

    @property
    def names(self) -> list[str]:
        return [table.file for table in self.tables]

    def users(self, log: LogTable) -> pd.Index:
        """Those whom a submission could be for: the test sessions, or else everyone."""
        user = log.user.field
        if self.openings:
            return self.openings[user.name].values
        others = [part[user.name].values for part in self.parts if user.name in part.names]
        return user.values.append(others).unique()


def sort_event_files(
    log: LogTable, tables: list[SurveyedTable], targets: Targets | None
) -> EventFiles:
    alike = [log.table, *(table for table in tables if _is_alike(table, log))]
    alike.sort(key=lambda table: (Hint.ANSWERS.fits(table.stem), -len(table)))
    user, item = log.user.field.name, log.item.field.name
    if user not in alike[0].names:
        alike.sort(key=lambda table: table is not log.table)
    parts, openings, left_out = alike[:1], None, {}
    for table in alike[1:]:
        if user not in table.names:  # its users come from the log's join
            parts += [] if Hint.ANSWERS.fits(table.stem) else [table]
        elif openings is None and _holds_openings(table, parts[0], user, targets):
            openings = table
        elif Hint.ANSWERS.fits(table.stem):
            left_out[table.file] = "it has the log's columns, but may hold the answers."
        elif original := next((part for part in parts if _is_copy(table, part)), None):
            left_out[table.file] = f"most of its rows are in {original.file} too."
        elif table[item].entries.share_in(parts[0][item].entries) > FEW:
            parts.append(table)
    return EventFiles(parts, openings, left_out)


def _is_alike(table: SurveyedTable, log: LogTable) -> bool:
    """Generic names, such as `row,col,data`, prove nothing, so the kinds of cell must agree too."""
    own = log.table
    joined = own.join.table.names if own.join else []
    lacking = set(own.names) - set(table.names) - set(joined)
    if table.file == own.file or table.has_header != own.has_header or lacking:
        return False
    if Hint.FEATURES.fits(table.stem) or Hint.CANDIDATES.fits(table.stem):
        return False
    if not (own.has_header or len(table.fields) == len(own.fields)):
        return False
    item = log.item.field
    if item.name not in table.names or not table[item.name].entries.may_be_ids:
        return False
    if Hint.ITEM.fits(item.name):
        return True
    same_kinds = all(
        one.is_whole == own[one.name].is_whole for one in table.fields if one.name in own.names
    )
    named_alike = Hint.LOG.fits(table.stem) or Hint.ANSWERS.fits(table.stem)
    return same_kinds and (named_alike or table[item.name].entries.overlap(item.entries) > MOST)


def _holds_openings(
    table: SurveyedTable, train: SurveyedTable, user: str, targets: Targets | None
) -> bool:
    """Test sessions are new: those asked for are in this file, and not in the log."""
    if targets is None:
        return Hint.TARGETS.fits(table.stem) and table[user].share_in(train[user]) < FEW
    asked = targets.asked.users
    return asked.share_in(table[user]) > 1 - FEW and asked.share_in(train[user]) < FEW


def _is_copy(table: SurveyedTable, other: SurveyedTable) -> bool:
    def row_hashes(of: SurveyedTable) -> pd.Index:
        cells = {name: _cell_hashes(of[name]) for name in table.names if name in other.names}
        return pd.Index(pd.util.hash_pandas_object(pd.DataFrame(cells), index=False))

    return bool(row_hashes(table).isin(row_hashes(other)).mean() > MOST)


def _cell_hashes(one: Field) -> Ints:
    return pd.util.hash_array(one.column.values.to_numpy(object))[one.column.codes]
