"""The audit catches statistics of the whole log, and passes honest features that predict well."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import shortlist
from tests.api.shops import PAIR, QUICK, competition_of

ITEMS, PLACES = 80, 15
KINDS = ["window", "last", "random", "rows", "shown"]


@dataclass
class World:
    kind: str
    competition: shortlist.Competition
    log: pd.DataFrame  # all that has labels
    rates: pd.Series  # by item, the true rate of its sales or clicks
    vectors: pd.DataFrame
    tastes: np.ndarray  # (places, items) true log-odds


def world(kind, seed, size=6000):
    rng = np.random.default_rng(seed)
    index = pd.RangeIndex(ITEMS, name="product")
    vectors = pd.DataFrame(rng.normal(size=(ITEMS, 3)), index).add_prefix("v")
    tastes = vectors.v0.to_numpy() + rng.normal(0, 0.5, (PLACES, ITEMS))
    place = rng.choice(PLACES, size, p=rng.dirichlet(np.full(PLACES, 5)))
    noise = rng.gumbel(size=(size, ITEMS))
    item = (noise if kind == "shown" else noise + tastes[place]).argmax(axis=1)
    log = pd.DataFrame({"customer": rng.integers(500, size=size), "product": item, "place": place})
    log["paid"] = np.exp(-vectors.v0.to_numpy()[item] / 2 + rng.normal(0, 0.3, size))
    if kind in ("rows", "shown"):
        log["id"] = rng.permutation(size)
        events = {"file": "train", "user": "customer", "item": "product", "categories": ["place"]}
        track, answer = {"k": 3}, {"product": "0 1 2"}
        if kind == "shown":
            log["click"] = (rng.random(size) < expit(tastes[place, item] - 1)).astype(int)
            events["taken"], track, answer = "click", {"metric": "auc"}, {"click": 0.5}
        log, test = log[size // 10 :], log[: size // 10].drop(columns=[*answer, "paid"])
        spec = {
            "events": events,
            "holdout": {"take": "rows", "test": "test", "id": "id"},
            "tracks": {"next": {"users": "sample", **track}},
        }
        frames = {"train": log, "test": test, "sample": test[["id"]].assign(**answer)}
        competition = shortlist.from_frames(spec, frames)
    else:
        seconds = pd.to_timedelta(rng.integers(60 * 86_400, size=size), "s")
        log = log.assign(at=pd.Timestamp("2024-01-01") + seconds, channel="web")
        hidden = {"last": {"take": "last"}, "random": {"take": "random", "share": 0.2}}.get(kind)
        competition = competition_of(log, hidden, {"repeats": kind != "random"})
    rates = pd.Series((expit(tastes - 1) if kind == "shown" else np.exp(tastes)).mean(0), index)
    return World(kind, competition, log, rates, vectors, tastes)


def of_context(table):
    """A function of the candidates, from a Series by place, or by place and item."""
    keys = [*table.index.names]
    return lambda history, candidates: candidates.join(table.rename("x"), on=keys).x.to_numpy()


def leaky(world):
    log, by_item = world.log, world.log.groupby("product")
    if world.kind == "shown":
        clicks, prior = by_item.click, log.click.mean()
        tables = {
            "clicks": clicks.sum(),
            "click rate": clicks.mean(),
            "smoothed rate": (clicks.sum() + 20 * prior) / (clicks.size() + 20),
        }
        context = {
            "rate by place": log.groupby("place").click.mean(),
            "rate by place and item": log.groupby(["place", "product"]).click.mean(),
        }
    else:
        tables = {
            "all sales": by_item.size(),
            "log sales": np.log1p(by_item.size()),
            "buyers": by_item.customer.nunique(),
        }
        context = {}
        if world.kind == "rows":
            context = {
                "count by place": log.groupby("place").size(),
                "count by place and item": log.groupby(["place", "product"]).size(),
                "share by place": log.groupby("place")["product"].value_counts(normalize=True),
            }
        else:
            tables |= {"mean paid": by_item.paid.mean(), "revenue": by_item.paid.sum()}
    fixed = {name: lambda history, table=table: table for name, table in tables.items()}
    return fixed | {name: of_context(table) for name, table in context.items()}


def honest(world):
    rates, vectors = world.rates, world.vectors

    def likeness(history, candidates):
        tastes = vectors.loc[history["product"]].groupby(history.customer.to_numpy()).mean()
        own = tastes.reindex(candidates.customer).to_numpy()
        return (own * vectors.loc[candidates["product"]].to_numpy()).sum(axis=1)

    features = {
        "own sales": lambda history: history.groupby("product").size(),
        "own activity": lambda history: history.groupby("customer").size(),
        "own habit": lambda history: history.groupby(PAIR).size(),
        "true rate": lambda history: rates,
        "price": lambda history: np.exp(-vectors.v0 / 2).round(1),
        "sales and true rate": lambda history: history.groupby("product").size() + 10 * rates,
        "vectors": lambda history: vectors,
        "likeness": likeness,
    }
    if world.kind in ("rows", "shown"):
        odds = pd.DataFrame(world.tastes).rename_axis(index="place", columns="product")
        features["true odds"] = of_context(np.exp(odds).stack())
        features["holiday"] = of_context(odds[0] > odds[0].median())
    return features


def flagged(world, features):
    settings = QUICK | {"sources": ["rp3beta"], "features": [], "ranker.windows": 1}
    options = {"folds": 1, "effort": "quick", "settings": settings}
    return set(shortlist.training_table(world.competition, features=features, **options).leaks)


@pytest.mark.parametrize("kind", KINDS)
def test_statistics_of_the_whole_log_are_flagged_and_honest_features_are_not(kind):
    made = world(kind, seed=0)
    assert flagged(made, leaky(made) | honest(made)) == set(leaky(made))


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_over_many_seeds_no_honest_feature_is_flagged_and_few_leaks_are_missed(kind):
    caught = []
    for seed in range(1, 11):
        made = world(kind, seed, size=3000 * (1 + seed % 3))
        found = flagged(made, leaky(made) | honest(made))
        assert found <= set(leaky(made))
        caught += [name in found for name in leaky(made)]
    assert np.mean(caught) >= 0.9


def test_a_class_that_ranks_items_by_the_whole_logs_sales_is_flagged():
    made = world("window", seed=0, size=1500)
    ranks = made.log["product"].astype(str).value_counts().rank()

    class Rank(shortlist.Feature):
        name = "rank"

        def columns(self, pairs):
            return {"rank": ranks.reindex(self.history.items.ids).to_numpy()[pairs.item]}

    assert flagged(made, [Rank]) == {"rank"}


def test_sales_that_the_history_foretells_exactly_are_no_leak():
    """Every other week, each item has its own fixed number of subscribers."""
    rng = np.random.default_rng(0)
    orders = rng.integers(1, 60, size=(2, ITEMS))
    week, item = np.divmod(np.arange(6 * ITEMS).repeat(np.tile(orders.ravel(), 3)), ITEMS)
    log = pd.DataFrame({"customer": rng.integers(500, size=len(item)), "product": item})
    log = log.assign(at=pd.Timestamp("2024-01-01") + pd.to_timedelta(10 * week, "D"))
    made = world("window", seed=0, size=1500)
    made.competition = competition_of(log.assign(paid=1.0, channel="web"))

    def subscribers(history, cutoff):
        return history[history["at"] == cutoff - pd.Timedelta(days=11)].groupby("product").size()

    def peek(history, cutoff):
        return log[log["at"] == cutoff + pd.Timedelta(days=9)].groupby("product").size()

    assert flagged(made, [subscribers, peek]) == {"peek"}
