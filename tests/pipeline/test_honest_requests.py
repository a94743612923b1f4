"""No label of a validation request reaches its prediction, whatever the kind of request."""

import numpy as np
import pytest

import shortlist
from tests.contests import ITEMS, items
from tests.tiers import slow_but


def validation_of(contest, out, fold=0):
    """The fold's candidates with their scores, and its score."""
    competition = shortlist.load(contest.write(out / "data"))
    run = shortlist.run(competition, out=out, effort="quick", validate_only=True)
    return candidates(run, fold), shortlist.score(run.validation(), competition, fold=fold)


def candidates(run, fold=0):
    return run.candidates(split="validation", fold=fold).to_csv(index=False)


def asked(run, fold=0):
    return run.predictions(split="validation", fold=fold).iloc[:, 0]


def other_items(table, rows, column):
    other = items(np.random.default_rng(1).integers(ITEMS, size=len(table)))
    return table.assign(**{column: table[column].mask(rows, other)})


def other_taken(table, rows, column="taken"):
    """The next of each list's four items gets the label instead."""
    moved = np.roll(table[column].to_numpy().reshape(-1, 4), 1, 1).ravel()
    return table.assign(**{column: table[column].mask(rows, moved)})


# From the training rows, and the ids of the validation requests.
SCRAMBLED = {
    "amexpert": lambda t, ids: t.assign(next=t.next.mask(t.customer.isin(ids), "['i0', 'new']")),
    "airbnb": lambda t, ids: other_items(t, t.id.isin(ids), "country"),
    "best_buy": lambda t, ids: other_items(t, t.id.isin(ids), "sku"),
    "expedia": lambda t, ids: other_items(t, t.day >= "2024-02-24", "hotel"),
    "booking": lambda t, ids: other_items(t, t.user.isin(ids) & (t.step == 2), "item"),
    "event_recommendation": lambda t, ids: other_taken(t, t["list"].isin(ids)),
    "outbrain": lambda t, ids: other_taken(t, t["list"].isin(ids)),
    "mind": lambda t, ids: other_taken(t, t["list"].isin(ids)),
    "later_lists_by_user": lambda t, ids: other_taken(t, t.day >= "2024-01-25"),
    "one_kind": lambda t, ids: other_items(t, t.step == 3, "item"),
    "graded": lambda t, ids: other_taken(t, t["list"].isin(ids), "grade"),
    "graded_kinds": lambda t, ids: other_items(t, t.step == 5, "item"),
    "side_tables": lambda t, ids: other_items(t, t.user.isin(ids), "item"),
}


@pytest.mark.parametrize("name", slow_but(SCRAMBLED, "expedia", "event_recommendation", "graded"))
def test_scrambled_labels_change_the_score_but_no_prediction(name, played, tmp_path):
    contest, run = played(name)
    changed = contest.with_table("train.csv", lambda table: SCRAMBLED[name](table, asked(run)))
    predicted, score = validation_of(changed, tmp_path)
    assert predicted == candidates(run)
    assert score < 0.6


@pytest.mark.slow
@pytest.mark.parametrize("fold", [1, 2, 3, 4])
@pytest.mark.parametrize("name", ["amexpert", "event_recommendation"])
def test_no_out_of_fold_prediction_sees_the_labels_of_its_own_fold(name, fold, played, tmp_path):
    contest, run = played(name)
    changed = contest.with_table("train.csv", lambda t: SCRAMBLED[name](t, asked(run, fold)))
    predicted, score = validation_of(changed, tmp_path, fold)
    assert predicted == candidates(run, fold)
    assert score < 0.6


@pytest.mark.slow
def test_another_removed_item_changes_no_probability(played, tmp_path):
    contest, run = played("zimnat")
    known = run.competition().history(0)
    table = contest.tables["Train.csv"].set_index("ID")
    # The item to remove is drawn by ids, so only the users whose new item is drawn keep it.
    kept = known[known.ID.isin(asked(run))].set_index("ID").item
    table.loc[kept.index, items(range(ITEMS))] = 0
    for user, item in kept.items():
        table.loc[user, [item, f"i{(int(item[1:]) + 2) % ITEMS}"]] = 1
    changed = contest.with_table("Train.csv", lambda _: table.reset_index())
    still = changed.load().history(0).set_index("ID").item[kept.index] == kept
    assert still.sum() > 20
    users = still.index[still]
    original = contest.tables["Train.csv"].set_index("ID")
    original.loc[users] = table.loc[users]
    changed = contest.with_table("Train.csv", lambda _: original.reset_index())
    predicted, loss = validation_of(changed, tmp_path)
    assert predicted == candidates(run)
    assert loss > 2 * shortlist.score(run.validation(), run.competition(), fold=0)


def test_a_side_tables_rows_from_after_a_request_change_no_prediction(played, tmp_path):
    contest, run = played("side_tables")

    def change(views):
        return other_items(views, views.user.isin(asked(run)) & views.user.duplicated(), "item")

    predicted, _ = validation_of(contest.with_table("views.csv", change), tmp_path)
    assert predicted == candidates(run)


def test_a_column_that_the_test_lacks_changes_no_prediction_of_its_own_rows(played, tmp_path):
    contest, run = played("event_recommendation")

    def change(table):
        return table.assign(stayed=table.stayed.mask(table["list"].isin(asked(run)), 7))

    predicted, _ = validation_of(contest.with_table("train.csv", change), tmp_path)
    assert predicted == candidates(run)


WITH_IDS = ["amexpert", "file_of_labels", "outbrain", "lists_by_user", "zimnat", "booking"]
WITH_IDS += ["graded", "side_tables"]


@pytest.mark.parametrize("name", slow_but(WITH_IDS, "zimnat"))
def test_the_order_of_the_rows_changes_no_byte(name, played, tmp_path):
    contest, run = played(name)
    for file in contest.tables.keys() - {"sample.csv"}:
        contest = contest.with_table(file, lambda table: table.sample(frac=1, random_state=0))
    other = shortlist.run(contest.load(), out=tmp_path, effort="quick")
    assert other.submission().read_bytes() == run.submission().read_bytes()
    assert other.validation().read_bytes() == run.validation().read_bytes()
