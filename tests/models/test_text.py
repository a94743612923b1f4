import doctest
from math import log

import numpy as np
import pytest
from numpy.testing import assert_allclose

from shortlist.features import text
from shortlist.features.store import Store
from shortlist.features.text import segment, strip_html, tfidf
from tests.models.histories import entities


def test_the_docstring_examples_hold():
    result = doctest.testmod(text)
    assert result.attempted
    assert not result.failed


def test_traditional_chinese_is_cut_into_words_and_stays_traditional():
    words = segment("投資理財基礎課，看懂財務報表")
    assert words[:3] == ["投資", "理財", "基礎課"]
    assert max(map(len, words)) <= 4


def test_other_scripts_keep_whole_words():
    assert segment("Café_au ＬＡＩＴ, C++ & C# 2021 x Привет") == [
        *("café", "au", "lait", "c++", "c#", "привет")
    ]


@pytest.mark.parametrize(
    ("html", "seen"),
    [
        ("<style>p {color: red}</style><p>one</p>\n<p>two</p><script>x()</script>", "one two"),
        ('<img alt="a > b" src="x.png"><!-- hidden -->', ""),
        ("R&D", "R&D"),
        ("a <![ b ]> c", "a c"),
    ],
)
def test_html_leaves_only_what_a_reader_sees(html, seen):
    assert strip_html(html) == seen


def test_tfidf_matches_a_hand_calculation_over_all_columns():
    items = entities(3, text={"name": ["tea tea", "cup", ""], "more": ["<b>cup</b>", "", ""]})
    terms = tfidf(items, Store())
    first = np.array([log(3 / 2), (1 + log(2)) * log(3 / 1)])
    assert terms.words.tolist() == ["cup", "tea"]
    assert_allclose(terms.weights.toarray(), [first / np.hypot(*first), [1, 0], [0, 0]], 1e-6)
    assert terms.of(0) == ["tea", "cup"]


@pytest.mark.parametrize("count", [0, 2])
def test_items_without_text_have_no_words(count):
    assert tfidf(entities(count), Store()).weights.shape == (count, 0)
