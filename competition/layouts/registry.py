"""Every layout, by name, in the order in which a sample is tried. A new one is a line here."""

from collections.abc import Sequence
from dataclasses import replace

from shortlist.competition.errors import InputError
from shortlist.competition.layouts.layout import LISTS, Clues, Layout, LearnedSample
from shortlist.competition.layouts.list_cell import Brackets, Commas, Spaces
from shortlist.competition.layouts.pairs import VALUE, PairRanks, PairRows
from shortlist.competition.layouts.rank_columns import RankColumns
from shortlist.competition.layouts.rank_rows import RankRows
from shortlist.competition.reading.forms.long_lists import RANKS, SCORES
from shortlist.competition.reading.list_files import named_columns, require_no_units
from shortlist.competition.reading.tables import SourceTable, plain_name

LAYOUTS: dict[str, type[Layout]] = {
    layout.name: layout
    for layout in (PairRanks, PairRows, RankColumns, RankRows, Brackets, Commas, Spaces)
}


def learn_layout(
    table: SourceTable,
    row_names: Sequence[str] = (),
    item_names: Sequence[str] = (),
    *,
    layout: str | None = None,
    header: tuple[str, ...] | None = None,
    k: int | None = None,
    of_pairs: bool = False,
    whole_ids: bool = False,
    row_ids: bool = False,
) -> LearnedSample:
    """What a sample submission shows. It may be one column of ids, which shows no layout.

    `row_names` and `item_names` are what the other files call the rows' ids and the items.
    `layout`, `header` and `k` are the track's keys, and the rest is as in `Clues`.
    """
    names = named_columns(table)
    if not names:
        raise InputError(f"{table.name}: has no column with a name.")
    if len(names) == 1:
        kind = LAYOUTS[layout] if layout else PairRows if of_pairs else Spaces
        usual = (next(iter(item_names), "item"), VALUE) if kind.of_pairs else (LISTS,)
        if (plain := kind.plain(header := header or (names[0], *usual), k)) is None:
            raise InputError(
                f'{table.name}: layout = "{kind.name}" can\'t have the {len(header)} columns '
                "of the track's `header`."
            )
        sample = LearnedSample(
            plain, require_no_units(table.read(names).without_total(names).ids(names[0]))
        )
    else:
        only = header if header and {*map(plain_name, header)} <= {*map(plain_name, names)} else ()
        items = [*item_names, LISTS]
        clues = Clues(table, row_names, items, of_pairs, whole_ids, bool(layout), only, row_ids)
        sample = _learn(clues, layout)
    if len(sample.rows) == 0:
        raise InputError(f"{table.name}: lists no users.")
    return sample


def _known_columns(clues: Clues) -> tuple[str, ...]:
    """The columns of the row, the items and any score or rank, if their names show them all."""
    likely = clues.row_names, clues.item_names, [*SCORES, *RANKS]
    row, items, number = (clues.find(names, clues.names) for names in likely)
    if not (row and items):
        return ()
    if number:
        return row, items, number
    # Among several rows for a request, a column of another name may be the answer.
    is_plain = not clues.row_ids and len(clues.head[row].values) == len(clues.head)
    return (row, items) if is_plain else ()


def _learn(clues: Clues, layout: str | None) -> LearnedSample:
    table = clues.table
    if len(clues.head) == 0:
        raise InputError(f"{table.name}: lists no users.")
    if clues.row_ids and Clues.find(RANKS, clues.others) and not layout:
        return _learn(replace(clues, named=True), PairRanks.name)
    for kind in [LAYOUTS[layout]] if layout else [PairRows] if clues.row_ids else LAYOUTS.values():
        if sample := kind.learn(clues):
            return sample
    pairs = None if layout else PairRows.guess(replace(clues, named=True))
    if pairs and (clues.row_ids or len(clues.head[clues.row].values) < len(clues.head)):
        raise InputError(
            f"{table.name}: {pairs.value} could be a rank or a score. Set the track's "
            'layout = "ranks" if 1 is best, or layout = "pairs" if a higher number is better.'
        )
    if 2 <= len(only := _known_columns(clues)) < len(clues.names):
        return _learn(replace(clues, only=only), layout)
    cells = (clues.head[name].lists_as_text().cells[0][:40] for name in clues.names[:6])
    seen = f"its columns are {','.join(clues.names)[:80]!r}, with {','.join(cells)!r} first"
    if layout:
        raise InputError(
            f"{table.name}: isn't in the track's layout, \"{layout}\": {seen}. "
            "Remove `layout`, to have it learned from the sample."
        )
    raise InputError(
        f"{table.name}: is in no layout that can be followed: {seen}. A sample has one list in a "
        "cell (plain or in square brackets), a row or a numbered column for each rank, or a "
        "number for each pair. If only some of its columns count, name those in the track's "
        "`header`."
    )
