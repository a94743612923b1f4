"""The generators that find items by a request's or a user's text."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import TfidfVectorizer

from shortlist.competition.clocks import NoOrder
from shortlist.competition.history import Roles
from shortlist.competition.ngrams import FIRST_NGRAM, TermCounts
from shortlist.competition.requests import Requests
from shortlist.competition.text import text_index
from shortlist.features import term_corpus
from shortlist.features.store import Store
from tests.models.conftest import SMALL_ENCODER
from tests.models.histories import entities, history_of, with_events

TITLES = ["red running shoes", "blue rain coat", "green tea leaves", "green tea bags", ""]


def searches(titles, labelled=(("anything", 0),), **more_text):
    """A history whose events are (query, item) pairs, each by a user of its own."""
    queries, items = zip(*labelled, strict=True)
    codes, values = text_index(queries).factorize()
    history = history_of(
        [(user, item, 0) for user, item in enumerate(items)],
        entities(len(items) + 1),
        entities(len(titles), text={"title": titles, **more_text}),
        NoOrder(),
        roles=Roles(has_context=True, request_text=("query",)),
        event_values={"query": values},
    )
    return with_events(history, categories={"query": codes})


def ask(generator, *queries):
    nobody = np.full(len(queries), len(generator.history.users) - 1)
    return generator.answer(Requests(nobody, text={"query": text_index(queries)}))


def parts(generator, query):
    items = np.arange(len(generator.history.items))
    return ask(generator, query).parts_at(np.zeros_like(items), items)


def test_terms_are_counted_as_by_a_regular_expression_and_slices():
    texts = ["2x+1 = 2X+3", "", "Ｆull  width\nfull", "a\0b"]
    plain = ["2x+1 = 2x+3", "", "full width full", "a b"]
    counted = TermCounts.of(text_index(texts), 100)
    is_word = counted.terms < FIRST_NGRAM
    for row, text in zip(counted.counts.toarray(), plain, strict=True):
        words, padded = re.findall(r"[a-z]+|\d+|\S", text), f" {text} "
        ngrams = [padded[at : at + n] for n in (3, 4) for at in range(len(padded) - n + 1)]
        for own, expected in (row[is_word], words), (row[~is_word], ngrams):
            assert sorted(own[own > 0]) == sorted(Counter(expected).values())


def test_the_cosine_of_words_is_that_of_scikit_learn_with_the_same_idf(fit):
    words = TfidfVectorizer(sublinear_tf=True).fit(TITLES)
    holders = (words.transform(TITLES) > 0).sum(axis=0).A1
    words.idf_ = np.log((1 + 4) / (0.5 + holders))  # the item without text doesn't count
    query = "green green rain tea"
    expected = (words.transform([query]) @ words.transform(TITLES).T).toarray()[0]
    found = parts(fit("text-match", searches(TITLES)), query)
    assert_allclose(found["query_in_title_words"], expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("query", "titles"),
    [
        ("RUNING shoe", ["rain coat", "running shoes"]),
        ("데이터분석가를 찾습니다", ["회계 담당자 모집", "데이터 분석 전문가"]),
        ("我想学习机器学习", ["机场器材的学费", "机器学习入门"]),
        ("東京のラーメン屋", ["大阪の寿司屋", "ラーメンを食べる"]),
        ("อยากกินข้าวผัดกุ้ง", ["รถไฟฟ้าสายสีเขียว", "สูตรข้าวผัดง่ายๆ"]),
        ("a<b and x^2+1", ["x+2^1", "x^2+1"]),
        ("<p>tea</p>", ["<p>coffee</p>", "tea"]),
    ],
)
def test_an_item_with_no_label_is_found_in_any_script(fit, query, titles):
    assert ask(fit("text-match", searches(titles)), query).best(1).items.tolist() == [[1]]


def test_each_field_of_an_item_has_its_own_column(fit):
    found = parts(fit("text-match", searches(["tea", "coat"], body=["coat", "tea"])), "tea")
    assert_allclose(found["query_in_title_words"], [1, 0], rtol=1e-5)
    assert_allclose(found["query_in_body_ngrams"], [0, 1], rtol=1e-5)


@pytest.mark.parametrize("name", ["text-match", "text-knn"])
def test_an_empty_or_unknown_query_gets_no_list(fit, name):
    assert (ask(fit(name, searches(TITLES)), "", "ωψχ").best(3).items == -1).all()


@pytest.mark.parametrize("name", ["text-match", "text-knn"])
def test_a_users_text_is_the_query_where_requests_have_none(fit, name):
    users = entities(3, text={"bio": ["walks in the rain", "rain all day", "tea"]})
    history = history_of([(0, 1, 0)], users, entities(5, text={"title": TITLES}), NoOrder())
    assert fit(name, history).propose(np.array([1]), 1).tolist() == [[1]]


def test_like_requests_give_their_labels_and_then_items_like_those(fit):
    history = searches(TITLES, [("a hot drink", 2), ("for wet weather", 1), ("hot drinks", 2)])
    generator = fit("text-knn", history)
    assert ask(generator, "some hot drink").best(2).items.tolist() == [[2, 3]]
    assert_allclose(parts(generator, "for wet weather")["votes"], [0, 1, 0, 0, 0], atol=1e-5)


def test_like_requests_need_no_item_text(fit):
    history = searches(TITLES, [("a hot drink", 2), ("for wet weather", 1)])
    generator = fit("text-knn", replace(history, items=entities(5)))
    assert ask(generator, "wet day").best(1).items.tolist() == [[1]]


def test_only_the_latest_queries_vote(fit):
    generator = fit("text-knn", searches(TITLES, [("tea", 0), ("teas", 1)]), max_queries=1)
    assert parts(generator, "tea")["share"].tolist() == [0, 1, 0, 0, 0]


def test_a_search_within_a_small_budget_finds_by_rare_terms_and_scores_by_all(fit, monkeypatch):
    history = searches([f"common words {number}" for number in range(100, 400)])
    exact = ask(fit("text-match", history, store=Store()), "common words 234").best(1)
    monkeypatch.setattr(term_corpus, "LISTED", 5)
    monkeypatch.setattr(term_corpus, "READ", 10)
    pruned = ask(fit("text-match", history, store=Store()), "common words 234").best(1)
    assert (pruned.items.item(), pruned.scores.item()) == (134, exact.scores.item())


def test_a_large_catalogue_keeps_its_short_texts_whole_and_its_terms_within_bounds():
    long = " ".join(map(str, range(1000, 2000)))
    corpus = term_corpus.TermCorpus({"text": text_index(["green tea", *[long] * 9])}, most=900)
    assert corpus.whole.nnz < 2 * 900
    assert_allclose(corpus.whole[[0]].toarray(), corpus.embed(text_index(["green tea"])).toarray())


@pytest.mark.neural
def test_the_encoder_matches_meanings_that_share_no_word(fit):
    generator = fit("encoder", searches(TITLES))
    assert ask(generator, "sneakers", "waterproof jacket").best(1).items.tolist() == [[0], [1]]
    assert np.isnan(ask(generator, "").at(np.zeros(5, int), np.arange(5))).all()


@pytest.mark.neural
@pytest.mark.parametrize(
    ("title", "english"), [("green tea", True), ("녹차 티백", False), ("té verde", False)]
)
def test_the_default_encoder_follows_the_items_language(fit, monkeypatch, title, english):
    names = set()

    def encode(settings, texts, **_):
        names.add(settings.encoder)
        return np.ones((len(texts), 1), np.float32)

    monkeypatch.setattr("shortlist.features.encoder.EncoderSettings.encode", encode)
    fit("encoder", searches([title]), encoder="auto")
    (name,) = names
    assert (name == SMALL_ENCODER, "multilingual" in name) == (english, not english)
