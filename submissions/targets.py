"""Read a table with separate users and targets as one with a row id `USER_TARGET` for each pair.

OTTO's own labels are `{"session": 7, "labels": {"clicks": 52, "carts": [14, 15]}}`, and their usual
copy has the columns `session`, `type` and `ground_truth`. A column for each target is read too.
"""

from collections.abc import Collection, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from shortlist.competition.errors import InputError, suggest
from shortlist.competition.reading.list_files import named_columns
from shortlist.competition.reading.tables import Batch, SourceTable
from shortlist.competition.reading.typed import ARROW_TEXT, as_text

ROW, LISTS = "row", "labels"


def by_target(table: SourceTable, kinds: Collection[str], users: Sequence[str]) -> SourceTable:
    """The table with such row ids, or unchanged if it has no targets.

    `kinds` are the targets, and `users` the likely names of the user column.
    """
    named = set(named_columns(table))
    columns = [at for at, name in enumerate(table.header) if name.strip() in named]
    if not kinds or len(columns) < 2 or not (first := next(table.batches(columns), None)):
        return table
    user = next((at for at in map(table.position, users) if at is not None), columns[0])
    cells = {at: array[:1] for at, array in zip(columns, first[1], strict=True) if at != user}
    if all(pa.types.is_struct(c.type) or table.header[at] in kinds for at, c in cells.items()):
        return _ColumnForEach(table, user, [*cells], kinds)
    for at, cell in cells.items():
        if len(cells) > 1 and not {*kinds}.isdisjoint(map(str, cell.to_pylist())):
            return _RowForEach(table, user, at, [other for other in cells if other != at])
    return table


class _ColumnForEach(SourceTable):
    def __init__(
        self, table: SourceTable, user: int, lists: list[int], kinds: Collection[str]
    ) -> None:
        self.name, self.header = table.name, [ROW, LISTS]
        self.table, self.user, self.lists, self.kinds = table, user, lists, kinds

    def batches(self, positions: list[int]) -> Iterator[Batch]:
        for rows, (users, *arrays) in self.table.batches([self.user, *self.lists]):
            for kind, lists in self._by_kind(arrays).items():
                if kind not in self.kinds:
                    raise InputError(
                        f"{self.name}: {kind!r} is no target. {suggest(kind, self.kinds)}"
                    )
                given = pc.not_equal(as_text(lists).fill_null(""), "")
                cells = _row_ids(users, pa.repeat(kind, len(users))), lists
                kept = rows[given.to_numpy(zero_copy_only=False)]
                yield kept, [cells[at].filter(given) for at in positions]

    def _by_kind(self, arrays: list[pa.Array]) -> dict[str, pa.Array]:
        found: dict[str, pa.Array] = {}
        for at, array in zip(self.lists, arrays, strict=True):
            if pa.types.is_struct(array.type):
                found.update(
                    zip((field.name for field in array.type), array.flatten(), strict=True)
                )
            else:
                found[self.table.header[at]] = array
        return found


class _RowForEach(SourceTable):
    def __init__(self, table: SourceTable, user: int, kind: int, others: list[int]) -> None:
        self.name, self.header = table.name, [ROW, *(table.header[at] for at in others)]
        self.table, self.columns, self.separator = table, [user, kind, *others], table.separator

    def batches(self, positions: list[int]) -> Iterator[Batch]:
        for rows, (users, kinds, *others) in self.table.batches(self.columns):
            cells = _row_ids(users, kinds), *others
            yield rows, [cells[at] for at in positions]


def _row_ids(users: pa.Array, kinds: pa.Array) -> pa.Array:
    """`USER_TARGET`, or empty where the user's cell is empty."""
    users, kinds = (pc.utf8_trim_whitespace(as_text(part)) for part in (users, kinds))
    joined = pc.binary_join_element_wise(users, kinds, pa.scalar("_", ARROW_TEXT))
    return pc.if_else(pc.equal(users, ""), users, joined)
