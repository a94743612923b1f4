"""The content score, and the word vectors under it."""

import os
from dataclasses import replace

import numpy as np
import pytest
from gensim.models import KeyedVectors
from numpy.testing import assert_allclose

from shortlist.competition.errors import InputError
from shortlist.competition.history import Roles
from shortlist.models.rough_demand import in_demand
from shortlist.models.word2vec import Word2Vec
from tests.models.histories import entities, history_of, table

# Vectors keep about 11 bits.
ROUNDING = 2e-3
# They sum to zero, so centring leaves them as they are.
COMPASS = {"north": [0, 1], "east": [1, 0], "south": [0, -1], "west": [-1, 0]}


def write_vectors(path, vectors=COMPASS):
    keyed = KeyedVectors(2)
    keyed.add_vectors(list(vectors), np.array(list(vectors.values()), np.float32))
    keyed.save_word2vec_format(str(path), binary=".bin" in path.suffixes)
    return path


@pytest.fixture
def history():
    """User 0 bought the north, user 1 likes the east, and user 2 does both."""
    users = entities(3, {"likes": [[], ["east"], ["east"]]})
    items = entities(4, text={"about": list(COMPASS)})
    return history_of([(0, 0, 90), (2, 0, 90)], users, items, roles=Roles(interests="likes"))


@pytest.mark.parametrize("file", ["words.txt", "words.vec.gz", "words.bin", "words.bin.gz"])
def test_the_score_is_a_cosine_plus_log_demand(fit, history, tmp_path, file):
    generator = fit("word2vec", history, vectors=write_vectors(tmp_path / file), sharpness=2)
    cosines = np.array([[1, 0, -1, 0], [0, 1, 0, -1], np.array([1, 1, -1, -1]) / np.sqrt(2)])
    # Two sales, a window old, count as one; an unsold item gets the mean of the four.
    assert_allclose(table(generator), 2 * cosines + np.log([2, 1.25, 1.25, 1.25]), atol=ROUNDING)


def test_category_names_describe_an_item_but_its_creators_does_not(fit, history, tmp_path):
    categories = {"shelf": [[], [], [], ["north"]], "maker": [[], [], ["north"], []]}
    items = entities(4, categories, {"about": list(COMPASS)})
    history = replace(history, items=items, roles=Roles(creator="maker"))
    vectors = write_vectors(tmp_path / "words.txt")
    generator = fit("word2vec", history, vectors=vectors, sharpness=1, demand_weight=0)
    assert_allclose(table(generator, [0]), [[1, 0, -1, np.sqrt(0.5)]], atol=ROUNDING)


def test_simplified_vectors_serve_traditional_text(fit, history, tmp_path):
    vectors = write_vectors(tmp_path / "zh.txt", {"理财": [1, 0], "设计": [0, 1], "投资": [1, 0.1]})
    history = replace(history, items=entities(3, text={"about": ["理財", "設計", "投資"]}))
    assert fit("word2vec", history, vectors=vectors).propose(np.array([0]), 2).tolist() == [[2, 1]]


def test_an_edited_vectors_file_is_read_again(fit, history, tmp_path):
    file = write_vectors(tmp_path / "words.bin")
    assert Word2Vec.files(Word2Vec.Settings(vectors=file)) == [file]
    assert fit("word2vec", history, vectors=file).propose(np.array([0]), 1).tolist() == [[1]]
    write_vectors(file, COMPASS | {"south": [0, 1]})
    os.utime(file, (0, 0))
    assert fit("word2vec", history, vectors=file).propose(np.array([0]), 1).tolist() == [[2]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "not found"),
        ("", "can't be read as a text word2vec file"),
        ("north 0 1\n", "first line"),
        ("2 2\nnorth 0 1\n", "can't be read"),
        ("1 2\nnord 0 1\n", "holds no word"),
        ("1 2\nnorth nan 1\n", "nan or inf"),
    ],
)
def test_a_bad_vectors_file_is_refused_by_name(fit, history, tmp_path, content, message):
    file = tmp_path / "words.txt"
    if content is not None:
        file.write_text(content)
    with pytest.raises(InputError, match=rf"words\.txt.*{message}"):
        fit("word2vec", history, vectors=file)


def test_an_unsold_item_is_expected_to_sell_as_the_last_ones_did():
    veteran = [(user, 0, 80) for user in range(4)]
    launch = [(user, 1, 90) for user in range(12)]
    created = np.array([0, 85, 85, 105, 115.0])
    history = history_of(veteran + launch, entities(12), entities(5, created=created))
    items, demand = in_demand(history, 10)
    # Items 1 and 2 were waiting a window ago, and sold 12 × ½ between them.
    assert dict(zip(items, demand - 1, strict=True)) == {1: 6, 2: 3, 3: 3, 0: 1}


def test_text_without_a_single_word_serves_nobody(fit, history):
    history = replace(history, items=entities(4, text={"about": ["1", "<img>", "", "?"]}))
    assert np.isnan(table(fit("word2vec", history))).all()
