"""Synthetic competitions with a wide table, of whose columns only a few matter."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.simulated.files import require_at_least, write_tables

ITEMS = 40
LIST_LENGTH = 10
EVENTS_PER_USER = 3
TEST_SHARE = 0.2
USEFUL_COLUMNS = 6
CATEGORY_SIZES = (2, 5, 12, 30)

Tables: TypeAlias = dict[str, pd.DataFrame]

ROWS = """\
[events]
file = "train.csv"
item = "item"
{keys}

[holdout]
take = "rows"
test = "test.csv"
id = "id"
"""
USERS = """\
[events]
file = "events.csv"
user = "id"
item = "item"

[users]
file = "users.csv"
id = "id"
{keys}

[holdout]
take = "random"
share = 0.25
"""
TRACK = """
[tracks.main]
users = "sample_submission.csv"
k = 5
"""


@dataclass(frozen=True)
class WideTable:
    cells: pd.DataFrame  # (rows, columns)
    utility: Floats  # (rows, ITEMS) what the useful columns add to each item's log-odds
    keys: str  # the lines of a competition file that declare the columns

    def choices(self, rng: np.random.Generator, n: int = 1) -> Ints:
        """(rows, n) different items, drawn from the softmax of each row's utility."""
        return np.argsort(-self.utility - rng.gumbel(size=self.utility.shape), axis=1)[:, :n]


def draw_table(rng: np.random.Generator, rows: int, columns: int, categories: float) -> WideTable:
    cells: dict[str, NDArray[Any]] = {}
    utility = np.tile(rng.normal(size=ITEMS), (rows, 1))
    useful = np.linspace(0, columns - 1, USEFUL_COLUMNS).astype(int)
    for column in range(columns):
        if column < categories * columns:
            size = CATEGORY_SIZES[column % len(CATEGORY_SIZES)]
            codes = rng.integers(size, size=rows)
            cells[f"c{column}"] = np.char.add("v", codes.astype(str))
            effect = rng.normal(size=(size, ITEMS))[codes]
        else:
            cells[f"n{column}"] = rng.normal(size=rows).round(3)
            effect = np.outer(cells[f"n{column}"], rng.normal(size=ITEMS))
        if column in useful:
            utility += effect
    keys = (
        f"{role} = {json.dumps([name for name in cells if name[0] == role[0]])}"
        for role in ("numbers", "categories")
    )
    return WideTable(pd.DataFrame(cells), utility, "\n".join(keys))


def labelled_rows(rng: np.random.Generator, table: WideTable) -> tuple[str, Tables]:
    """A row for each request, whose label is one of the items."""
    rows = table.cells.assign(id=table.cells.index, item=table.choices(rng)[:, 0])
    train, test = _split(rows)
    tables = {"train": train, "test": test.drop(columns="item"), "answers": test}
    return ROWS.format(keys=table.keys), tables


def shown_lists(rng: np.random.Generator, table: WideTable) -> tuple[str, Tables]:
    """A row for each item that a request was shown, of which one was clicked."""
    lists = len(table.cells) // LIST_LENGTH
    shown = np.argsort(rng.random((lists, ITEMS)), axis=1)[:, :LIST_LENGTH]
    appeal = table.utility[: shown.size, 0].reshape(shown.shape) + rng.gumbel(size=shown.shape)
    rows = table.cells[: shown.size].assign(
        id=np.arange(lists).repeat(LIST_LENGTH),
        item=shown.ravel(),
        clicked=(appeal == appeal.max(axis=1, keepdims=True)).ravel().astype(int),
    )
    train, test = _split(rows)
    answers = test[test["clicked"] == 1]
    tables = {"train": train, "test": test.drop(columns="clicked"), "answers": answers}
    return ROWS.format(keys=f'taken = "clicked"\n{table.keys}'), tables


def users_beside_a_log(rng: np.random.Generator, table: WideTable) -> tuple[str, Tables]:
    """A row for each user, and a log that lacks one item of each test user."""
    users = table.cells.assign(id=table.cells.index)
    items = rng.permuted(table.choices(rng, EVENTS_PER_USER + 1), axis=1)
    log = {"id": users["id"].to_numpy().repeat(EVENTS_PER_USER), "item": items[:, 1:].ravel()}
    _, answers = _split(users[["id"]].assign(item=items[:, 0]))
    tables = {"users": users, "events": pd.DataFrame(log), "answers": answers}
    return USERS.format(keys=table.keys), tables


LAYOUTS: dict[str, Callable[[np.random.Generator, WideTable], tuple[str, Tables]]] = {
    "rows": labelled_rows,
    "lists": shown_lists,
    "users": users_beside_a_log,
}


def write_wide(
    folder: Path,
    layout: str = "rows",
    *,
    rows: int = 8_000,
    columns: int = 200,
    categories: float = 0.5,
    seed: int = 0,
) -> pd.DataFrame:
    """Write the competition, and return the true `item` of each `id` of the test.

    `rows` counts the test's too. `categories` is their share of the columns; the rest are numbers.
    """
    require_at_least(10 * LIST_LENGTH, rows=rows)
    require_at_least(USEFUL_COLUMNS, columns=columns)
    rng = np.random.default_rng(seed)
    sections, tables = LAYOUTS[layout](rng, draw_table(rng, rows, columns, categories))
    answers = tables.pop("answers")[["id", "item"]]
    sample = pd.DataFrame({"id": answers["id"], "items": "1 2"})
    write_tables(folder, tables | {"sample_submission": sample})
    text = f'name = "wide"\n\n{sections}{TRACK}'
    (folder / "competition.toml").write_text(text, encoding="utf-8")
    return answers


def _split(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The training rows, and those of the last ids."""
    tested = rows["id"] >= (1 - TEST_SHARE) * rows["id"].nunique()
    return rows[~tested], rows[tested]
