import numpy as np
import pandas as pd
import pytest

from benchmarks.simulators.h_and_m import write_shop
from shortlist.competition.errors import InputError
from shortlist.competition.simulated.shelves import Shelves, Urns


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    write_shop(folder, users=2000, items=1500, events=40_000, days=200)
    return folder


@pytest.fixture(scope="module")
def shop(folder):
    names = ["transactions_train", "customers", "articles", "sample_submission"]
    return [pd.read_csv(folder / f"{name}.csv", dtype=str) for name in names]


def test_the_log_is_spelled_as_kaggle_spells_it(folder):
    header, *lines = (folder / "transactions_train.csv").read_text().splitlines()
    assert header == "t_dat,customer_id,article_id,price,sales_channel_id"
    assert len(lines) == 40_000
    assert pd.Series(lines).str.fullmatch(r"2020-\d\d-\d\d,[0-9a-f]{64},0\d{9},0\.\d+,[12]").all()


def test_the_tables_list_every_id_once(shop):
    log, customers, articles, sample = shop
    assert ",".join(customers) == (
        "customer_id,FN,Active,club_member_status,fashion_news_frequency,age,postal_code"
    )
    assert articles.shape == (1500, 25)
    assert articles.article_id.is_unique
    assert customers.customer_id.nunique() == len(customers) == 2000
    assert list(sample) == ["customer_id", "prediction"]
    assert sample.customer_id.equals(customers.customer_id)
    assert set(log.article_id) <= set(articles.article_id)
    assert set(log.customer_id) < set(customers.customer_id)
    assert log.t_dat.is_monotonic_increasing
    assert (log.t_dat.nunique(), log.t_dat.max()) == (200, "2020-09-22")


def test_customers_fill_baskets_come_back_for_more_and_differ_widely(shop):
    log = shop[0]
    assert 2.5 < log.groupby(["customer_id", "t_dat"]).size().mean() < 4.5
    visits = log.drop_duplicates(["customer_id", "article_id", "t_dat"])
    assert 0.1 < visits.duplicated(["customer_id", "article_id"]).mean() < 0.5
    assert log.customer_id.value_counts().head(200).sum() > 0.4 * len(log)


def test_customers_keep_to_their_departments(shop):
    log, _, articles, _ = shop
    bought = log.drop_duplicates(["customer_id", "article_id"]).merge(articles)
    before = bought.groupby("customer_id").department_no.shift().dropna()
    by_chance = (bought.department_no.value_counts(normalize=True) ** 2).sum()
    assert (before == bought.department_no[before.index]).mean() > 2 * by_chance


def test_best_sellers_change_with_the_season(shop):
    log = shop[0]
    early, late = (
        set(part.article_id.value_counts().index[:50]) for part in (log[:5000], log[-5000:])
    )
    assert len(early & late) < 25


def test_the_seed_alone_decides_the_files(tmp_path):
    def files(name, seed):
        write_shop(tmp_path / name, users=20, items=10, events=30, days=40, seed=seed)
        return {file.name: file.read_bytes() for file in (tmp_path / name).iterdir()}

    first = files("first", 5)
    assert files("again", 5) == first
    assert files("other", 6)["transactions_train.csv"] != first["transactions_train.csv"]


def test_a_shop_without_items_is_refused(tmp_path):
    with pytest.raises(InputError, match="0 items"):
        write_shop(tmp_path, users=5, items=0, events=5)


def test_a_draw_follows_the_weights_of_its_row_and_shelf():
    rng = np.random.default_rng(0)
    urns = Urns(np.array([[1.0, 1, 1, 1, 1], [9, 1, 0, 3, 9]]))
    shelf = Shelves(np.array([0, 1, 1, 1, 2])).around(rng, np.full(4000, 2), (1,))
    shares = np.bincount(urns.draw(rng, np.ones(4000, int), shelf), minlength=5) / 4000
    assert shares[[0, 2, 4]].tolist() == [0, 0, 0]
    assert shares[[1, 3]] == pytest.approx([0.25, 0.75], abs=0.03)
