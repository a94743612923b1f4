"""Where the test's requests differ from training's, the folds follow. All data is synthetic."""

import numpy as np
import pandas as pd
import pytest

import shortlist
from shortlist.competition.shift import copies
from shortlist.competition.shift.columns import shares
from shortlist.competition.shift.raking import Margin, Raking
from shortlist.competition.text import text_index
from shortlist.models.context import ContextCounts

TRAIN, TEST = 800, 300
SIZE = TRAIN + TEST
IN_TEST = np.arange(SIZE) >= TRAIN
# Each row's original, where training has four copies of each.
ORIGINAL = np.r_[np.tile(np.arange(TRAIN // 4), 4), TRAIN // 4 + np.arange(TEST)]


def labelled(columns, seed=0, events=None, holdout=None, **more):
    """The last TEST rows are the test. Text columns are categories, and the rest are numbers."""
    rng, table = np.random.default_rng(seed), pd.DataFrame(columns)
    numbers = [*table.select_dtypes("number")]
    declared = {"numbers": numbers, "categories": [c for c in table if c not in numbers]}
    table = table.assign(id=[f"r{n}" for n in table.index], item=rng.integers(9, size=len(table)))
    train, test = table[:-TEST], table[-TEST:].drop(columns="item")
    return loaded(declared | (events or {}), train, test, holdout, **more)


def loaded(events, train, test, holdout=None, frames=None, **keys):
    keys |= {
        "events": {"file": "train", "item": "item", **events},
        "holdout": {"take": "rows", "test": "test", "id": "id", **(holdout or {})},
        "tracks": {"main": {"users": "sample", "k": 3}},
    }
    sample = test[["id"]].drop_duplicates().assign(items="")
    frames = {"train": train, "test": test, "sample": sample, **(frames or {})}
    return shortlist.from_frames(keys, frames)


def impressions(train_length, test_length, seed=0, test_items=0, holdout=None, **columns):
    """Lists whose first item is taken. The test's items are numbered from `test_items`."""
    rng, lengths = np.random.default_rng(seed), np.where(IN_TEST, test_length, train_length)
    page = np.repeat(np.arange(SIZE), lengths)
    item = np.concatenate([rng.permutation(150)[:n] for n in lengths]) + test_items * IN_TEST[page]
    table = pd.DataFrame({"id": page, "item": item, "fit": rng.normal(size=len(page))})
    table = table.assign(clicked=1 * ~table.id.duplicated()).assign(**columns)
    numbers = [*table.select_dtypes("number").columns.drop(["id", "item", "clicked"])]
    categories = [*table.select_dtypes(exclude="number")]
    events = {"taken": "clicked", "numbers": numbers, "categories": categories}
    test = table[IN_TEST[page]].drop(columns="clicked")
    return loaded(events, table[~IN_TEST[page]], test, holdout)


def folds_of(competition):
    return competition.folds(competition.track("main"))


def rows_in(fold):
    return fold.ids.str.removeprefix("r").astype(int).to_numpy()


def scored_rows(validation):
    return np.concatenate([rows_in(part.scored) for part in validation.parts])


def names(prefix, numbers):
    return [f"{prefix}{number}" for number in numbers]


def share_of_whole_copies(rows):
    counts = np.bincount(ORIGINAL[rows])
    return np.mean(counts[counts > 0] == 4)


def with_texts(words):
    texts = [" ".join(names("w", own)) for own in words]
    return labelled({"query": texts}, events={"categories": [], "text": ["query"]})


def with_views(counts):
    """Each request is by a user of its own, who has so many rows in a side table."""
    views = pd.DataFrame({"id": np.repeat(names("r", range(SIZE)), counts)})
    keys = {"views": {"file": "views", "user": "id", "categories": ["page"]}}
    frames = {"views": views.assign(page=views.index % 11)}
    return labelled({"hour": np.arange(SIZE) % 5}, 0, {"user": "id"}, frames=frames, tables=keys)


@pytest.mark.parametrize("seed", range(20))
def test_where_train_and_test_are_alike_nothing_is_dropped_cut_or_weighted(seed):
    rng = np.random.default_rng(seed)
    shop = rng.zipf(1.3, SIZE) % 300
    columns = {
        "price": rng.lognormal(size=SIZE),
        "nights": rng.integers(1, 8, SIZE),
        "rare": 1 * (rng.random(SIZE) < 0.01),
        "gaps": np.where(rng.random(SIZE) < 0.4, np.nan, rng.random(SIZE)),
        "ticket": rng.permutation(SIZE),
        "shop": names("s", shop),
        "region": names("g", shop % 7),
        "query": names("q", rng.integers(3000, size=SIZE)),
    }
    seller = rng.zipf(1.3, 6 * SIZE) % 900
    for competition in (
        labelled(columns, seed),
        impressions(6, 6, seed, seller=names("s", seller), code=seller),
        with_texts(rng.zipf(1.3, (SIZE, 4)) % 500),
        with_views(rng.geometric(0.2, SIZE) - 1),
    ):
        shift, validation = competition.holdout().shift, folds_of(competition).validation()
        assert (shift.dropped, shift.by, shift.weighted) == ({}, None, [])
        assert (validation.truth.weights, validation.caveats) == (None, [])
        assert shift.table().empty


@pytest.mark.parametrize("placeholder", [0, -1, 999])
def test_a_column_that_is_a_placeholder_in_the_test_is_in_no_request(placeholder):
    paid = np.where(IN_TEST, placeholder, np.arange(SIZE) % 40)
    folds = folds_of(labelled({"paid": paid, "hour": np.arange(SIZE) % 24}))
    for fold in folds.to_predict(None), folds.to_predict(0), *folds.training_folds(0):
        assert [*fold.requests.numbers] == ["hour"]
    assert "so it is left out" in folds.validation().caveats[0]


@pytest.mark.parametrize("values", [["de", "us", "fr"], [1, 2, 3]])
def test_a_test_of_one_real_value_keeps_the_column_and_weights_validation_to_it(values):
    code = np.where(IN_TEST, 1, np.random.default_rng(0).integers(3, size=SIZE))
    validation = folds_of(competition := labelled({"site": np.array(values)[code]})).validation()
    assert competition.holdout().shift.dropped == {}
    assert np.average(code[scored_rows(validation)] == 1, weights=validation.truth.weights) > 0.9


def test_a_candidates_placeholder_column_is_blank_in_every_fold():
    competition = impressions(4, 4, seconds=lambda rows: 30 * rows.clicked * (rows.id < TRAIN))
    for fold in folds_of(competition).to_predict(None), folds_of(competition).to_predict(0):
        shown = fold.history.test_impressions
        assert np.isnan(shown.numbers["seconds"]).all()
        assert not np.isnan(shown.numbers["fit"]).any()


@pytest.mark.parametrize("first", [0, TRAIN])
def test_row_numbers_are_left_out_whether_they_restart_or_go_on(first):
    row = np.r_[:TRAIN, first : first + TEST]
    shift = labelled({"row": row}).holdout().shift
    assert (shift.dropped, shift.by) == ({"row": "only numbers the rows"}, None)


def test_a_date_that_is_a_placeholder_in_the_test_takes_its_parts_and_spans_with_it():
    days = np.random.default_rng(0).integers(1, 29, (2, SIZE))
    paid = np.where(IN_TEST, 1900_01_01, 2024_02_00 + days[1])
    competition = labelled({"ordered": 2024_01_00 + days[0], "paid": paid})
    kept = competition.holdout().history.roles.request_numbers
    assert set(kept) == {"ordered", "ordered_weekday", "ordered_day", "ordered_month"}


def test_a_column_that_the_user_keeps_stays():
    competition = labelled({"row": np.r_[:TRAIN, :TEST]}, holdout={"keep": ["row"]})
    assert [*folds_of(competition).to_predict(None).requests.numbers] == ["row"]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("test_weeks", [1, 4])
def test_each_fold_lies_beyond_its_history_as_the_test_does(sign, test_weeks):
    week = np.where(IN_TEST, 20 + np.arange(SIZE) % test_weeks, np.arange(SIZE) % 20)
    if test_weeks == 1 and sign < 0:  # One value below all others is taken for a placeholder.
        assert "week" in labelled({"week": -week}).holdout().shift.dropped
        return
    folds = folds_of(labelled({"week": sign * week}))
    for fold in folds.to_predict(0), *folds.training_folds(0):
        known = sign * fold.history.events.numbers["week"]
        assert (sign * fold.requests.numbers["week"]).min() > known.max()


def test_a_test_that_is_half_later_gets_folds_that_are_half_later():
    day = np.random.default_rng(0).random(SIZE) + (IN_TEST & (np.arange(SIZE) % 2 == 0))
    fold = folds_of(labelled({"day": day})).to_predict(0)
    beyond = fold.requests.numbers["day"] > fold.history.events.numbers["day"].max()
    assert beyond.mean() == pytest.approx(0.5, abs=0.1)


def test_new_values_in_the_test_keep_whole_groups_out_by_the_coarsest_column():
    shop = np.where(IN_TEST, 100, 0) + np.arange(SIZE) % 50
    columns = {"till": names("t", 100 * shop + np.arange(SIZE) % 7), "shop": names("s", shop)}
    folds = folds_of(labelled(columns | {"region": names("g", shop % 5)}))
    parts = [rows_in(folds.to_predict(number)) for number in range(5)]
    assert sorted(np.concatenate(parts)) == [*range(TRAIN)]
    assert sum(len({*shop[rows]}) for rows in parts) == 50


def test_copies_of_a_row_stay_together():
    cells = np.random.default_rng(0).integers(8, size=(TRAIN // 4 + TEST, 5))
    cells = np.vstack([np.tile(cells[:-TEST], (4, 1)), cells[-TEST:]])
    fold = folds_of(labelled(dict(zip("abcde", cells.T, strict=True)))).to_predict(0)
    assert {*np.unique(rows_in(fold) % (TRAIN // 4), return_counts=True)[1]} == {4}


def test_the_user_can_name_the_column_to_group_or_cut_by():
    columns = {"shop": names("s", np.arange(SIZE) % 40), "age": np.arange(SIZE) % 50}
    grouped = folds_of(labelled(columns, holdout={"group_by": "shop"})).to_predict(0)
    assert (grouped.requests.categories["shop"] == -1).all()
    cut = folds_of(labelled(columns, holdout={"cut_by": "age"})).to_predict(0)
    assert {*cut.requests.numbers["age"]} == {*range(40, 50)}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"cut_by": "shop"}, "holdout.cut_by: 'shop' is no declared number or time"),
        ({"group_by": "shops"}, "holdout.group_by: 'shops' .* Did you mean 'shop'"),
        ({"keep": ["x"]}, "holdout.keep: 'x' is no declared column"),
        ({"cut_by": "a", "group_by": "b"}, "set `cut_by` or `group_by`, not both"),
    ],
)
def test_a_column_that_cant_be_used_is_refused(keys, message):
    with pytest.raises(shortlist.InputError, match=message):
        labelled({"shop": names("s", np.arange(SIZE) % 40)}, holdout=keys).holdout()


def test_validation_is_weighted_to_the_tests_shares_of_a_column():
    on_phone = np.random.default_rng(0).random(SIZE) < np.where(IN_TEST, 0.7, 0.3)
    validation = folds_of(labelled({"device": np.where(on_phone, "phone", "desk")})).validation()
    share = np.average(on_phone[scored_rows(validation)], weights=validation.truth.weights)
    assert share == pytest.approx(on_phone[IN_TEST].mean())
    assert "differs in device" in validation.caveats[0]


def test_raking_matches_two_columns_and_the_mix_of_users_at_once():
    rng = np.random.default_rng(0)
    train = 1 * (rng.random((3, 2000)) < 0.3)
    train[1] = np.where(rng.random(2000) < 0.6, train[0], train[1])
    users, a, b = (
        Margin(bins, shares(1 * (np.arange(100) < share)))
        for bins, share in zip(train, (35, 60, 10), strict=True)
    )
    weights = Raking.of(users, {"a": a, "b": b}).weights
    assert np.average(train, axis=1, weights=weights) == pytest.approx([0.35, 0.6, 0.1], abs=1e-3)


def test_weights_by_a_column_keep_the_tests_share_of_new_users():
    rng = np.random.default_rng(0)
    new = rng.random(SIZE) < 0.3
    on_phone = rng.random(SIZE) < np.where(IN_TEST | new, 0.8, 0.2)
    user = np.where(new, 100 + np.arange(SIZE), rng.integers(20, size=SIZE))
    events = {"user": "user", "numbers": ["phone"]}
    validation = folds_of(labelled({"user": user, "phone": 1 * on_phone}, 0, events)).validation()
    rows, weights = scored_rows(validation), validation.truth.weights
    assert np.average(on_phone[rows], weights=weights) == pytest.approx(0.8, abs=0.05)
    unseen = np.concatenate(
        [~p.scored.history.seen[p.scored.requests.users] for p in validation.parts]
    )
    assert np.average(unseen, weights=weights) == pytest.approx(new[IN_TEST].mean(), abs=0.02)


def test_a_folds_lists_are_filled_up_to_the_tests_length_with_negatives():
    folds = folds_of(impressions(3, 20))
    for fold in folds.validation(0).parts[0].fold, *folds.training_folds(0):
        assert np.diff(fold.candidates.indptr).mean() == pytest.approx(20, abs=0.2)
        assert {*np.diff(fold.labels.indptr)} == {1}
        shown = fold.history.test_impressions
        assert np.count_nonzero(shown.request >= 0) == fold.candidates.nnz


def test_where_the_tests_items_are_new_a_folds_have_no_history():
    folds = folds_of(impressions(5, 5, test_items=1000))
    inner = [*folds.training_folds(0)]
    assert len(inner) == 4
    for fold in folds.validation(0).parts[0].fold, *inner:
        known = np.union1d(fold.history.events.item, fold.history.negatives.item)
        assert not np.isin(fold.candidates.indices, known).any()


@pytest.mark.parametrize("counts", ["constant", "poisson", "geometric"])
def test_a_side_table_with_a_row_more_for_each_training_user_is_left_out(counts):
    rng = np.random.default_rng(0)
    own = {
        "constant": 2,
        "poisson": rng.poisson(3, SIZE),
        "geometric": rng.geometric(0.2, SIZE) - 1,
    }
    competition = with_views(own[counts] + ~IN_TEST)
    history = folds_of(competition).to_predict(None).history
    assert (history.side_tables, history.users.categories, history.users.numbers) == ({}, {}, {})


def test_a_side_table_stays_if_test_users_are_a_little_less_active_or_some_have_no_profile():
    rng = np.random.default_rng(0)
    less_active = rng.geometric(np.where(IN_TEST, 0.15, 0.1))
    for counts in less_active, 1 * (~IN_TEST | (np.arange(SIZE) % 3 > 0)):
        assert "views" not in with_views(counts).holdout().shift.dropped


def test_the_run_the_report_and_stats_say_what_differed(tmp_path):
    columns = {"paid": np.where(IN_TEST, 0, np.arange(SIZE) % 40), "<b>": np.arange(SIZE) % 3}
    competition = labelled(columns | {"<b>": columns["<b>"] + IN_TEST})
    run = shortlist.run(competition, effort="quick", out=tmp_path)
    assert run.record.tracks["main"].caveats[0].startswith("paid is always 0 in the test")
    page = shortlist.write_report(run).read_text(encoding="utf-8")
    assert "0 to 39, median 19" in page
    assert "&lt;b&gt;" in page
    table = competition.holdout().shift.table().set_index("column")
    assert table.loc["paid", ["test", "folds"]].tolist() == ["always 0", "left out"]
    submitted = shortlist.run(competition, effort="quick", out=tmp_path, submit_only=True)
    assert submitted.record.tracks["main"].caveats[0].startswith("paid is always 0")


@pytest.mark.parametrize("blank", [0, np.nan])
def test_a_few_stray_cells_dont_hide_a_placeholder(blank):
    paid = np.where(IN_TEST & (np.arange(SIZE) % 50 > 0), blank, 1 + np.arange(SIZE) % 40)
    assert labelled({"paid": paid}).holdout().shift.dropped["paid"].startswith("is nearly always")


def test_a_flag_that_is_just_rarer_in_the_test_stays():
    flag = 1 * (np.arange(SIZE) % np.where(IN_TEST, 30, 6) == 0)
    assert labelled({"flag": flag}).holdout().shift.dropped == {}


def test_row_numbers_with_gaps_are_left_out_and_a_number_that_happens_not_to_repeat_stays():
    rng = np.random.default_rng(0)
    gaps = rng.integers(1, 9, SIZE)
    row = np.r_[gaps[:TRAIN].cumsum(), gaps[TRAIN:].cumsum()]
    price = rng.choice(10**6, SIZE, replace=False) + 500_000 * IN_TEST
    assert [*labelled({"row": row, "price": price}).holdout().shift.dropped] == ["row"]


@pytest.mark.parametrize("test_weeks", [1, 3])
def test_later_periods_that_are_written_as_text_are_cut_at_their_far_end(test_weeks):
    week = np.where(IN_TEST, 11 + np.arange(SIZE) % test_weeks, 1 + np.arange(SIZE) % 10)
    fold = folds_of(labelled({"week": [f"2024-W{n:02}" for n in week]})).to_predict(0)
    assert {*week[rows_in(fold)]} == {9, 10}


def test_folds_are_cut_by_a_candidates_column_in_which_the_test_is_later():
    competition = impressions(4, 4, posted=lambda rows: rows.id + rows.index % 4 / 8)
    assert folds_of(competition).to_predict(0).ids.astype(int).min() == 0.8 * TRAIN


def test_each_fold_gets_its_share_of_a_few_groups():
    shop = np.where(IN_TEST, 10, 0) + np.arange(SIZE) % 10
    folds = folds_of(labelled({"shop": names("s", shop)}))
    assert [len({*shop[rows_in(folds.to_predict(number))]}) for number in range(5)] == [2] * 5


@pytest.mark.parametrize("noise", ["in every column", "in a column of its own"])
def test_near_copies_of_a_row_stay_together(noise):
    rng = np.random.default_rng(0)
    cells = rng.normal(size=(TRAIN // 4 + TEST, 5))
    cells = np.vstack([np.tile(cells[:-TEST], (4, 1)), cells[-TEST:]])
    if noise == "in every column":
        cells += 1e-4 * rng.normal(size=cells.shape)
    else:
        cells[:, 0] = rng.normal(size=SIZE)
    fold = folds_of(labelled(dict(zip("abcde", cells.T, strict=True)))).to_predict(0)
    assert share_of_whole_copies(rows_in(fold)) > 0.7


def with_users(user, **columns):
    """The `columns` have a row for each user."""
    users = pd.DataFrame(columns).rename_axis("user").reset_index()
    keys = {"file": "users", "id": "user", "categories": [*columns]}
    events = {"user": "user", "numbers": ["hour"]}
    rows = {"user": user, "hour": np.arange(SIZE) % 5}
    return labelled(rows, events=events, frames={"users": users}, users=keys)


def test_the_columns_of_new_users_are_left_out_or_grouped_by():
    shop = np.where(IN_TEST, 50, 0) + np.arange(SIZE) % 50
    last = np.where(IN_TEST, "none", names("i", np.arange(SIZE) % 9))
    folds = folds_of(with_users(np.arange(SIZE), shop=names("s", shop), last=last))
    assert [*folds.to_predict(None).history.users.categories] == ["shop"]
    assert len({*shop[rows_in(folds.to_predict(0))]}) == 10


def test_a_column_of_the_users_stays_if_the_test_is_of_some_known_ones():
    user = np.arange(SIZE) % np.where(IN_TEST, 100, 400)
    competition = with_users(user, country=names("c", np.arange(400) // 100))
    assert competition.holdout().shift.dropped == {}


def test_lists_with_several_true_items_and_a_fixed_number_of_negatives_are_filled_up():
    lengths = np.where(IN_TEST, 20, 4 + np.arange(SIZE) % 3)

    def clicked(rows):
        return 1 * (rows.groupby("id").cumcount(ascending=False) >= 3)

    fold = folds_of(impressions(lengths, 20, clicked=clicked)).validation(0).parts[0].fold
    assert np.diff(fold.candidates.indptr).mean() == pytest.approx(20, abs=0.2)


def test_a_folds_lists_lose_negatives_down_to_the_tests_length():
    competition = impressions(20, 4)
    for fold in (
        folds_of(competition).validation(0).parts[0].fold,
        *folds_of(competition).training_folds(0),
    ):
        assert {*np.diff(fold.candidates.indptr)} == {4}
        assert {*fold.candidates.multiply(fold.labels).sum(axis=1)} == {1}


def test_a_context_chain_has_the_same_number_whichever_field_does_best():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": range(SIZE), "item": rng.integers(6, size=SIZE)})
    sure, vague = (
        names("v", np.where(rng.random(SIZE) < share, table.item, rng.integers(6, size=SIZE)))
        for share in (0.9, 0.5)
    )
    for columns in {"a": sure, "b": vague}, {"a": vague, "b": sure}:
        rows = table.assign(**columns)
        train, test = rows[:TRAIN], rows[TRAIN:].drop(columns="item")
        history = loaded({"categories": [*"ab"]}, train, test).holdout().history
        assert [chain[0][0] for chain in ContextCounts().fit(history).chains] == ["a", "b"]


def test_texts_that_differ_in_a_word_stay_together():
    rng = np.random.default_rng(0)
    words = rng.integers(300, size=(SIZE, 6))[ORIGINAL]
    words[np.arange(SIZE), rng.integers(6, size=SIZE)] = rng.integers(300, size=SIZE)
    assert share_of_whole_copies(rows_in(folds_of(with_texts(words)).to_predict(0))) > 0.9


def test_near_copies_are_found_whatever_their_case_punctuation_or_script():
    texts = ["Red shoes, size 9", "red shoes size 10!", "红色跑鞋九码", "红色跑鞋十码", "", "?"]
    groups = copies.of_texts(text_index([*texts, *names("other", range(30))]))
    assert pd.factorize(groups)[0].tolist() == [0, 0, 1, 1, *range(2, 34)]


def test_copies_of_a_shown_list_stay_together():
    item = np.random.default_rng(0).random((SIZE, 150)).argsort()[ORIGINAL, :6].ravel()
    fold = folds_of(impressions(6, 6, item=item)).to_predict(0)
    assert share_of_whole_copies(fold.ids.astype(int)) > 0.9


@pytest.mark.parametrize("kind", ["categories", "numbers"])
def test_as_many_of_a_folds_candidates_have_a_value_without_history_as_the_tests(kind):
    seller = 2 * np.random.default_rng(0).integers(50, size=5 * SIZE)
    seller[5 * TRAIN :: 2] += 1
    competition = impressions(5, 5, seller=seller if kind == "numbers" else names("s", seller))
    history = folds_of(competition).to_predict(0).history
    asked = history.test_impressions.take(history.test_impressions.request >= 0)
    shown, *known = (getattr(t, kind)["seller"] for t in (asked, history.events, history.negatives))
    assert np.isin(shown, np.concatenate(known)).mean() == pytest.approx(0.5, abs=0.04)


def test_later_periods_that_every_list_mixes_are_left_out_and_a_higher_price_stays():
    rng, later = np.random.default_rng(0), np.repeat(IN_TEST, 5)
    week, price = rng.integers(20, size=5 * SIZE), rng.random(5 * SIZE).round(2)
    shift = impressions(5, 5, week=week + 20 * later, price=price + 2 * later).holdout().shift
    assert [*shift.dropped] == ["week"]


def test_lists_with_any_number_of_true_items_borrow_rows_and_labels_in_their_own_context():
    def mood(rows):
        return rows.id % 2

    competition = impressions(
        5, 25, mood=mood, clicked=lambda rows: 1 * (rows.item % 4 == mood(rows))
    )
    validation = folds_of(competition).validation()
    fold = validation.parts[0].fold
    assert np.diff(fold.candidates.indptr).mean() == pytest.approx(25, abs=0.2)
    row, item = fold.candidates.nonzero()
    true = fold.item_ids[item].astype(int) % 4 == fold.ids[row].astype(int) % 2
    assert fold.labels[row, item].tolist() == true.tolist()
    assert validation.truth.weights is None


def test_the_rows_that_a_list_borrows_dont_depend_on_their_labels():
    def candidates(remainder):
        competition = impressions(5, 25, clicked=lambda rows: 1 * (rows.item % 4 == remainder))
        history = competition.holdout().nth_cut(0).history
        shown = history.test_impressions.take(history.test_impressions.request >= 0)
        return set(zip(shown.request, history.items.ids[shown.item], strict=True))

    assert candidates(0) == candidates(1)


def test_lists_that_share_no_context_stay_short_and_the_score_says_so():
    competition = impressions(
        5, 25, budget=lambda rows: np.sin(rows.id), clicked=lambda rows: 1 * (rows.fit > 0)
    )
    validation = folds_of(competition).validation()
    assert {*validation.candidates.lengths} == {5}
    assert validation.caveats[0].endswith("so the score is for shorter lists")


def test_lists_that_were_filled_up_arent_weighted_by_their_former_lengths():
    lengths = 2 + np.arange(SIZE) % 9
    competition = impressions(lengths, 10)
    assert [column.name for column in competition.holdout().shift.weighted] == ["list length"]
    assert folds_of(competition).validation().truth.weights is None


def test_a_few_groups_dont_teach_the_ranker_that_the_second_best_is_right(tmp_path):
    """Half of a shop's rows have its own item, and a third its region's. A region has two shops."""
    rng = np.random.default_rng(0)
    shop, draw = rng.integers(12, size=SIZE) + 12 * IN_TEST, rng.random(SIZE)
    item = np.select([draw < 0.5, draw < 0.85], [6 + shop, shop % 6], rng.integers(30, size=SIZE))
    table = pd.DataFrame({"id": range(SIZE), "shop": names("s", shop), "item": item})
    table["region"] = names("g", shop % 6)
    train, test = table[:TRAIN], table[TRAIN:]
    competition = loaded({"categories": ["shop", "region"]}, train, test.drop(columns="item"))
    run = shortlist.run(competition, effort="quick", out=tmp_path)
    truth = dict(zip(test.id, test[["item"]].to_numpy().tolist(), strict=True))
    # With the region's item first it would be 0.35, and with it third 0.12.
    assert shortlist.score(run.submission(), truth, 3) > 0.25
    assert "only 12 groups" in run.record.tracks["main"].caveats[1]
