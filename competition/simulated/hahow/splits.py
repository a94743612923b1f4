"""The train, validation and test files: one row for each user, without dates."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from shortlist.competition.simulated.cells import list_cells
from shortlist.competition.simulated.hahow.calendar import TEST_START, VALIDATION_START
from shortlist.competition.simulated.hahow.market import Market
from shortlist.competition.simulated.hahow.vocabulary import vocabulary


def split_tables(market: Market, courses: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each file's name and table, subgroups.csv among them."""
    names = pd.Index([subject.name for subject in vocabulary().subjects])
    subgroup_ids = pd.RangeIndex(1, len(names) + 1).astype("str")
    yield "subgroups", pd.DataFrame({"subgroup_id": subgroup_ids, "subgroup_name": names})

    listed = courses["sub_groups"].str.split(",").explode()
    members = pd.DataFrame({"course": listed.index, "subgroup": names.get_indexer(listed)})
    members = members[members["subgroup"] >= 0]
    course_ids = pd.Index(courses["course_id"])

    for name, purchases in _splits(market.purchases).items():
        rows, users = pd.factorize(purchases["user"], sort=True)
        table = pd.DataFrame({"user_id": market.user_ids[users]})
        if name.startswith("test"):
            bought, subgroups = course_ids[0], subgroup_ids[0]
        else:
            labels = purchases.assign(row=rows).merge(members, on="course")
            bought = list_cells(rows, purchases["course"].to_numpy(), course_ids, len(users), " ")
            subgroups = list_cells(
                labels["row"].to_numpy(),
                labels["subgroup"].to_numpy(),
                subgroup_ids,
                len(users),
                " ",
            )
        yield name, table.assign(course_id=bought)
        yield f"{name}_group", table.assign(subgroup=subgroups)


def _splits(purchases: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """A user is seen if they bought in train, whatever they did in validation."""
    split = np.digitize(purchases["day"], [VALIDATION_START, TEST_START])
    seen = purchases["user"].isin(purchases["user"][split == 0])
    return {
        "train": purchases[split == 0],
        "val_seen": purchases[(split == 1) & seen],
        "val_unseen": purchases[(split == 1) & ~seen],
        "test_seen": purchases[(split == 2) & seen],
        "test_unseen": purchases[(split == 2) & ~seen],
    }
