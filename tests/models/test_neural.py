from math import exp, log

import numpy as np
import pytest

from shortlist.competition.errors import InputError
from shortlist.competition.history import Roles
from shortlist.execution.cache import Cache
from shortlist.features import encoder
from shortlist.features.encoder import EncoderSettings
from shortlist.features.store import Store
from shortlist.models.keybert import KeyBert
from shortlist.models.towers import in_batch_loss
from tests.models.conftest import SMALL_ENCODER
from tests.models.histories import TOPICS, entities, market

pytestmark = pytest.mark.neural


def keywords(texts, roles=None, **settings):
    items = entities(len(texts["about"]), text=texts)
    generator = KeyBert(KeyBert.Settings(encoder=SMALL_ENCODER, **settings))
    terms = generator.keywords(items, roles or Roles())
    return [terms.of(row) for row in range(len(items))]


def test_chinese_keywords_are_words_not_clauses_or_markup():
    [words] = keywords({"about": ["<div>投資理財基礎課，看懂財務報表</div>"]}, words_per_keyword=1)
    assert "理財" in words
    assert all(len(word) <= 4 and word != "div" for word in words)


def test_a_short_text_gets_one_keyword_a_long_one_more_and_an_empty_one_none():
    long = " ".join([word for words in TOPICS.values() for word in words] * 2)
    assert list(map(len, keywords({"about": ["guitar chords", long, "", "<img>"]}))) == [1, 3, 0, 0]


def test_diversity_passes_over_a_near_copy_of_the_first_keyword():
    # The encoder stops before the last word, which leaves that word far from the text.
    texts = {"about": ["guitar guitars guitarist guitar guitars guitarist guitar bread"]}
    assert "bread" not in keywords(texts, max_tokens=8, words_per_keyword=4, diversity=0)[0]
    assert "bread" in keywords(texts, max_tokens=8, words_per_keyword=4, diversity=0.8)[0]


def test_the_target_audience_is_first_in_line_for_keywords():
    texts = {"about": ["bread cake"], "for": ["nurses"]}
    assert keywords(texts, Roles(meant_for="for"), candidates=1) == [["nurses"]]
    assert keywords(texts, candidates=1) == [["bread"]]


def test_the_loss_corrects_columns_and_masks_a_users_other_items():
    import torch

    loss = in_batch_loss(
        logits=torch.tensor([[1.0, 2.0, 9.0], [0.0, 1.0, 2.0]]),
        targets=torch.tensor([0, 2]),
        chances=torch.tensor([0.5, 0.25, 0.1]),
        owned=torch.tensor([[True, False, True], [False, False, True]]),
    )
    first = exp(1) / 0.5 / (exp(1) / 0.5 + exp(2) / 0.25)
    second = exp(2) / 0.1 / (exp(0) / 0.5 + exp(1) / 0.25 + exp(2) / 0.1)
    assert loss.item() == pytest.approx(-(log(first) + log(second)) / 2)


def test_items_have_256_dimensions(fit):
    assert fit("two-tower", market()).item_vectors.shape == (29, 256)


@pytest.fixture
def encoded(monkeypatch):
    """The texts that reach the model."""
    texts, original = [], encoder._encoded

    def spy(model, own, device):
        texts.extend(own)
        return original(model, own, device)

    monkeypatch.setattr(encoder, "_encoded", spy)
    return texts


def test_a_text_is_encoded_once_across_runs_and_alike_in_any_company(tmp_path, encoded):
    from sentence_transformers import SentenceTransformer

    small = EncoderSettings(encoder=SMALL_ENCODER)
    first, second = ["tea", "a long walk", "tea", "cake"], ["milk", "a long walk", "tea"]
    small.encode(first, Cache(tmp_path), "cpu")
    vectors = small.encode(second, Cache(tmp_path), "cpu")
    assert sorted(encoded) == sorted({*first, *second})
    assert np.array_equal(vectors, small.encode(second, Store(), "cpu"))
    assert np.allclose(vectors, SentenceTransformer(SMALL_ENCODER).encode(second), atol=1e-5)


def test_a_folder_encodes_as_its_hub_name_does_and_an_edit_is_noticed(tmp_path, encoded):
    from sentence_transformers import SentenceTransformer

    SentenceTransformer(SMALL_ENCODER).save(str(tmp_path))
    folder, store = EncoderSettings(encoder=str(tmp_path)), Store()
    vectors = folder.encode(["tea"], store)
    assert np.allclose(vectors, EncoderSettings(encoder=SMALL_ENCODER).encode(["tea"], store))
    folder.encode(["tea"], store)
    assert len(encoded) == 2
    (tmp_path / "README.md").write_text("edited")
    folder.encode(["tea"], store)
    assert len(encoded) == 3


@pytest.mark.parametrize(("folder", "message"), [("gone", "not found"), ("", "can't be loaded")])
def test_a_folder_without_an_encoder_is_refused(fit, tmp_path, folder, message):
    with pytest.raises(InputError, match=message):
        fit("two-tower", market(), encoder=str(tmp_path / folder))


def test_more_texts_than_the_limit_are_refused(fit):
    with pytest.raises(InputError, match="30 texts are more than max_texts, 10"):
        fit("two-tower", market(), max_texts=10)
