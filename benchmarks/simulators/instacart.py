"""Synthetic grocery orders in the layout of Kaggle's Instacart competition.

Each user has a list of staples, the first of which they order most often. An order takes a few of
them, more after a longer gap, and as the orders go by the first staples fall out of favour.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.simulators.blocks import append_block
from benchmarks.simulators.visits import Assortment, Browsing, Runs, share_out
from shortlist.competition.arrays import Ints
from shortlist.competition.simulated.files import require_at_least, write_tables

# As in Instacart's files.
AISLES, DEPARTMENTS = 134, 21
FEWEST_ORDERS = 4
LINES_PER_ORDER = 10
LONGEST_GAP = 30  # days

STAPLES = 256
HABITS = Browsing(move_on=0.5, jump=0.5, go_back=0)  # of the visit that picks a user's staples
FALL_OFF = 0.3  # an order's n-th line is about the (n + FALL_OFF × n²)-th staple
ORDERS_PER_DROPPED_STAPLE = 4
BLOCK_USERS = 5_000


def write_instacart(
    folder: Path, *, users: int, items: int, lines: int, test_orders: int, seed: int = 0
) -> None:
    """The two files of lines hold a few percent fewer than `lines`.

    Those of the test orders are left out, and so is a product's second line in one order.
    """
    require_at_least(1, items=items, test_orders=test_orders)
    require_at_least(test_orders, users=users)
    require_at_least(users * FEWEST_ORDERS * LINES_PER_ORDER, lines=lines)
    rng = np.random.default_rng(seed)
    store = Assortment(rng, items, skew=1)
    orders = _draw_orders(rng, users, lines // LINES_PER_ORDER, test_orders)
    test_ids = orders.loc[orders["eval_set"] == "test", "order_id"].sort_values()
    sample = pd.DataFrame({"order_id": test_ids, "products": "1 2"})
    hours = orders["order_hour_of_day"].astype("str").str.zfill(2)
    tables = {"orders": orders.assign(order_hour_of_day=hours), "sample_submission": sample}
    write_tables(folder, tables | _catalogue_tables(store))

    files = {name: folder / f"order_products__{name}.csv" for name in ("prior", "train")}
    for file in files.values():
        file.unlink(missing_ok=True)
    for _, block in orders.groupby((orders["user_id"] - 1) // BLOCK_USERS):
        drawn = _draw_lines(rng, store, block)
        eval_set = drawn.pop("eval_set")
        for name, file in files.items():
            append_block(file, drawn[eval_set == name])


def _draw_orders(rng: np.random.Generator, users: int, count: int, tested: int) -> pd.DataFrame:
    """Each user's last order is `train` or `test`, and the others are `prior`."""
    by_user = share_out(rng, count, rng.exponential(size=users), FEWEST_ORDERS)
    user = by_user.owner
    is_last = by_user.place == by_user.lengths[user] - 1
    is_test = is_last & (rng.permutation(users) < tested)[user]
    gap = np.minimum(np.round(rng.gamma(2, rng.uniform(2, 10, users)[user])), LONGEST_GAP)
    usual_hour = rng.uniform(8, 19, users)
    return pd.DataFrame(
        {
            "order_id": 1 + rng.permutation(count),
            "user_id": 1 + user,
            "eval_set": pd.Categorical.from_codes(
                is_last.astype(int) + is_test, ["prior", "train", "test"]
            ),
            "order_number": 1 + by_user.place,
            "order_dow": np.cumsum(gap).astype(int) % 7,
            "order_hour_of_day": rng.normal(usual_hour[user], 2).astype(int) % 24,
            "days_since_prior_order": np.where(by_user.place > 0, gap, np.nan),
        }
    )


def _draw_lines(rng: np.random.Generator, store: Assortment, orders: pd.DataFrame) -> pd.DataFrame:
    """The lines of some users' orders, which are in order of user and number."""
    user, users = pd.factorize(orders["user_id"])
    staples = store.browse(rng, Runs(np.full(len(users), STAPLES)), HABITS).reshape(-1, STAPLES)
    gap = orders["days_since_prior_order"].fillna(0).to_numpy()
    appetite = rng.lognormal(0, 0.5, len(users))[user] * (1 + gap / LONGEST_GAP)
    by_order = share_out(rng, LINES_PER_ORDER * len(orders), appetite, shortest=1)
    order = by_order.owner

    dropped = orders["order_number"].to_numpy() // ORDERS_PER_DROPPED_STAPLE
    staple = (dropped[order] + _rising_ranks(rng, by_order)) % STAPLES
    lines = pd.DataFrame(
        {
            "eval_set": orders["eval_set"].array[order],
            "user": user[order],
            "order_id": orders["order_id"].to_numpy()[order],
            "product_id": 1 + staples[user[order], staple],
        }
    ).drop_duplicates(["order_id", "product_id"])
    return lines.assign(
        add_to_cart_order=1 + lines.groupby("order_id").cumcount(),
        reordered=lines.duplicated(["user", "product_id"]).astype(int),
    ).drop(columns="user")


def _rising_ranks(rng: np.random.Generator, by_order: Runs) -> Ints:
    """(lines,) ranks that differ within an order, and lie further apart the higher they are."""
    steps = rng.exponential(size=len(by_order.place))
    distance = by_order.running_total(steps) + steps
    return by_order.place + (FALL_OFF * distance**2).astype(int)


def _catalogue_tables(store: Assortment) -> dict[str, pd.DataFrame]:
    def numbered(id_column: str, name_column: str, count: int) -> pd.DataFrame:
        ids = pd.RangeIndex(1, count + 1)
        noun = id_column.removesuffix("_id")
        return pd.DataFrame({id_column: ids, name_column: f"{noun} " + ids.astype("str")})

    # Several of the store's short aisles make one of Instacart's.
    aisle = store.aisle_of * AISLES // (store.aisle_of.max() + 1)
    return {
        "aisles": numbered("aisle_id", "aisle", AISLES),
        "departments": numbered("department_id", "department", DEPARTMENTS),
        "products": numbered("product_id", "product_name", len(aisle)).assign(
            aisle_id=1 + aisle, department_id=1 + aisle * DEPARTMENTS // AISLES
        ),
    }
