"""`similar`: the items nearest to one item."""

import logging
from typing import Annotated

from typer import Argument, Option

from shortlist.cli.arguments import CompetitionFile, Data, Encoding, Json
from shortlist.cli.terminal import print_json
from shortlist.explore.choices import Measure

logger = logging.getLogger("shortlist")


def similar(
    item: Annotated[str, Argument(help="An item's id or title.")],
    data: Data,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    measure: Annotated[Measure, Option(help="How to compare two items.")] = Measure.JACCARD,
    min_users: Annotated[int, Option(min=0, help="Drop items with fewer users than this.")] = 1,
    n: Annotated[int, Option("-n", min=1, help="How many items to list.")] = 10,
    as_json: Json = False,
) -> None:
    """List the items most like ITEM, by who bought or rated them."""
    from shortlist.competition.load import load_competition
    from shortlist.explore.display import print_frame, records
    from shortlist.explore.interactions import Interactions
    from shortlist.explore.names import find_item, label
    from shortlist.explore.nearest_items import nearest_items

    loaded = load_competition(data, competition, encoding)
    pairs = Interactions.of(loaded)
    row = find_item(loaded, pairs, item)
    nearest = nearest_items(pairs, row, measure, min_users=min_users, n=n)
    name = label(pairs.items, row)
    if nearest.empty:
        logger.warning(
            "no item shares users with %s, has a defined %s and passes --min-users %d",
            *(name, measure, min_users),
        )
    if as_json:
        print_json(records(nearest[["item", "similarity"]]))
    elif not nearest.empty:
        print_frame(nearest, f"Nearest to {name} by {measure}")
