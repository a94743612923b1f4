"""What to show of an item beside its id: its title or, if it has none, its categories."""

from collections.abc import Sequence

from shortlist.competition.entities import Entities
from shortlist.competition.text import text_index

# A caption must fit a table's cell, and H&M's articles have a dozen categories.
SHOWN_CATEGORIES = 3
SHOWN_VALUES = 3  # of one category


def captions(items: Entities, ids: Sequence[str]) -> list[str]:
    """One for each id. It is empty if nothing is known of the item."""
    rows = items.ids.get_indexer(text_index(ids))
    return ["" if row < 0 else items.titles[row] or list_categories(items, row) for row in rows]


def list_categories(items: Entities, row: int) -> str:
    """Such as "brand: Acme; colour: blue, red"."""
    listed = []
    for name, category in items.categories.items():
        members = category.members
        values = members.indices[members.indptr[row] : members.indptr[row + 1]]
        if len(values):
            more = ", …" if len(values) > SHOWN_VALUES else ""
            listed.append(f"{name}: {', '.join(category.values[values[:SHOWN_VALUES]])}{more}")
    return "; ".join(listed[:SHOWN_CATEGORIES])
