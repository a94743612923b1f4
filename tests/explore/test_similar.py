import json

import numpy as np
import pytest

import shortlist
from shortlist.competition.load import load_competition
from shortlist.explore import similarity
from shortlist.explore.choices import Measure
from shortlist.explore.similarity import PairSums

BASKETS = {"user": list("aabbbcd"), "item": ["x", "y", "x", "y", "z", "x", "w"]}
TITLES = {"x": "Star Wars", "y": "投資 [b]$5", "z": "Twin", "w": "twin", "v": "Unsold"}


def listed(cli, *arguments):
    result = cli("similar", *arguments, "--json")
    assert result.status == 0, result.err
    return {row["item"]: row["similarity"] for row in json.loads(result.out)}


@pytest.mark.slow
@pytest.mark.parametrize("measure", Measure)
def test_every_pair_agrees_with_the_definition(
    measure, events, interactions_of, brute_similarity, monkeypatch
):
    monkeypatch.setattr(similarity, "_CHUNK_CELLS", 50)
    data = interactions_of(events)
    left, right = np.triu_indices(len(data.items), 1)
    ids = data.items.ids
    pairs = zip(ids[left], ids[right], strict=True)
    expected = [brute_similarity(events, measure, a, b) for a, b in pairs]
    found = PairSums.of(data, left, right).similarity(measure)
    np.testing.assert_allclose(found, expected, atol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("measure", Measure)
def test_leaving_a_user_out_equals_deleting_their_events(
    measure, events, interactions_of, brute_similarity
):
    data = interactions_of(events)
    pairs = np.arange(0, len(data.user) - 1, 2)
    user, left, right = data.user[pairs], data.item[pairs], data.item[pairs + 1]
    expected = [
        brute_similarity(events[events["user"] != u], measure, a, b)
        for u, a, b in zip(
            data.users[user], data.items.ids[left], data.items.ids[right], strict=True
        )
    ]
    found = PairSums.of(data, left, right, without=user).similarity(measure)
    np.testing.assert_allclose(found, expected, atol=1e-8)


def test_pearson_lists_what_pandas_can_correlate(cli, folder_of, events):
    events = events.dropna()
    table = events.pivot(index="user", columns="item", values="rating")
    expected = table.corr()["i04"].drop("i04").dropna()
    assert 0 < len(expected) < table.shape[1] - 1
    found = listed(cli, "i04", "--data", folder_of(events), "--measure", "pearson", "-n", 99)
    assert found == pytest.approx(expected.to_dict())
    assert list(found.values()) == sorted(found.values(), reverse=True)


def test_the_item_itself_and_items_without_a_shared_user_are_not_listed(cli, folder_of):
    result = cli("similar", "x", "--data", folder_of(BASKETS), "--json")
    assert json.loads(result.out) == [
        {"item": "y", "similarity": pytest.approx(2 / 3)},
        {"item": "z", "similarity": pytest.approx(1 / 3)},
    ]


def test_cosine_without_ratings_counts_a_repeated_purchase_once(cli, folder_of):
    folder = folder_of({name: column + column[:2] for name, column in BASKETS.items()})
    found = listed(cli, "x", "--data", folder, "--measure", "cosine")
    assert found == pytest.approx({"y": 2 / 6**0.5, "z": 1 / 3**0.5})


def test_min_users_drops_rare_items(cli, folder_of):
    folder = folder_of(BASKETS)
    assert list(listed(cli, "x", "--data", folder, "--min-users", 2)) == ["y"]
    nothing = cli("similar", "x", "--data", folder, "--min-users", 3, "--json")
    assert json.loads(nothing.out) == []
    assert "--min-users 3" in nothing.err


def test_the_latest_rating_stands_and_simultaneous_ones_are_averaged(interactions_of):
    days = ["2020-01-02", "2020-01-01", "2020-01-03", "2020-01-01", "2020-01-01"]
    events = {"user": "a", "item": list("xxxyy"), "rating": [2, 5, None, 1, 4], "time": days}
    assert interactions_of(events).rating.tolist() == [2, 2.5]


def test_an_item_is_found_by_its_title_and_titles_are_shown_as_written(cli, folder_of):
    result = cli("similar", "star wars", "--data", folder_of(BASKETS, TITLES))
    assert "Nearest to x" in result.out
    assert "投資 [b]$5" in result.out


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["twin"], "Give an id: w ('twin'), z ('Twin')"),
        (["star"], "Did you mean x ('Star Wars')?"),
        (["Stra Wars"], "Did you mean x ('Star Wars')?"),
        (["(?"], "Give an id from column 'item'"),
        ([""], "Give an id from column 'item'"),
        (["Unsold"], "has no event in events.csv"),
        (["x", "--measure", "pearson"], "Use --measure jaccard or cosine"),
    ],
)
def test_a_question_without_an_answer_gets_advice(cli, folder_of, arguments, advice):
    result = cli("similar", *arguments, "--data", folder_of(BASKETS, TITLES))
    assert (result.status, result.out) == (2, "")
    assert advice in result.err


def test_an_order_column_says_which_rating_is_the_latest(interactions_of):
    events = {"user": "a", "item": "x", "rating": [2, 5, 4], "order": [3, 10, 1]}
    assert interactions_of(events).rating.tolist() == [5]


def test_an_item_without_a_title_is_shown_by_its_categories(cli, folder_of):
    items = '[items]\nfile = "items.csv"\nid = "id"\ntitle = "title"\nlist_separator = "|"\n'
    folder = folder_of(BASKETS, more=items + 'categories = ["brand", "tags"]')
    (folder / "items.csv").write_text("id,title,brand,tags\nx,,Acme,b|a\ny,,,d|c|b|a\nz,Amp,Acme,")
    shown = cli("similar", "x", "--data", folder).out
    assert "Nearest to x (brand: Acme; tags: a, b)" in shown
    assert "tags: a, b, c, …" in shown
    titles = load_competition(folder).titles(["x", "z", "w"])
    assert titles == ["x (brand: Acme; tags: a, b)", "Amp", "w"]


def test_python_gets_the_nearest_items_as_a_frame(folder_of):
    competition = shortlist.load(folder_of(BASKETS, TITLES))
    nearest = shortlist.similar(competition, "Star Wars", "jaccard")
    assert nearest.set_index("item").similarity.to_dict() == pytest.approx({"y": 2 / 3, "z": 1 / 3})
    with pytest.raises(shortlist.InputError, match="'jaccard'"):
        shortlist.similar(competition, "x", "jacard")
