"""Finding the user or item that someone typed among those with events."""

from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.competition.item_names import item_named, label
from shortlist.explore.interactions import Interactions


def find_user(competition: Competition, data: Interactions, name: str) -> int:
    """The row in `data` of the user with this id."""
    if name not in data.users:
        events = competition.spec.events
        raise InputError(
            f"{events.source} has no event of user {name!r}. "
            f"Give an id from column {events.user!r}."
        )
    return data.users.get_loc(name)


def find_item(competition: Competition, data: Interactions, name: str) -> int:
    """The row in `data` of the item with this id or, failing that, this title in any case."""
    if name in data.items.ids:
        return data.items.ids.get_loc(name)
    items, events = competition.items, competition.spec.events
    row = item_named(items, name, f"Give an id from column {events.item!r} of {events.source}.")
    if items.ids[row] not in data.items.ids:
        raise InputError(
            f"{label(items, row)} has no event in {events.source}. Choose an item that has."
        )
    return data.items.ids.get_loc(items.ids[row])
