"""The transformer, on synthetic logs with a planted next step."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import logsumexp

from shortlist.competition.text import text_index
from shortlist.execution import workers
from shortlist.models.attention import Layers, layer_shapes
from shortlist.models.steps import UserSteps
from shortlist.models.transformer import Transformer
from tests.models.histories import entities, in_steps, market, table, with_events
from tests.pipeline.logs import SMALL, draw_log, write_log

pytestmark = pytest.mark.neural


def fitted(history, older=None, **settings):
    generator = Transformer(Transformer.Settings(**{"epochs": 10, "dropout": 0.1} | settings))
    if older:
        generator.start_from(older)
    return generator.fit(history)


def first_choices(generator, users):
    return generator.propose(np.array(users), 1)[:, 0].tolist()


def ring(items=12, first=0):
    """User u has the four items from u on, round and round."""
    users = [first + (user + np.arange(4)) % items for user in range(20 * items)]
    return in_steps(users, first + items)


def test_it_reads_further_back_than_the_last_step():
    users = [[user % 3, 3, 4 + user % 3] for user in range(300)] + [[0, 3], [1, 3], [2, 3]]
    assert first_choices(fitted(in_steps(users, 7)), [300, 301, 302]) == [4, 5, 6]


def test_it_predicts_a_whole_basket_and_the_order_within_one_changes_nothing():
    baskets = np.arange(12).reshape(4, 3)
    users = [baskets[(user + np.arange(3 if user < 4 else 6)) % 4] for user in range(200)]
    generator = fitted(in_steps(users, 12, repeats=True))
    assert_array_equal(np.sort(generator.propose(np.arange(4), 3)), baskets[[3, 0, 1, 2]])
    backwards = in_steps([steps[:, ::-1] for steps in users], 12, repeats=True)
    assert_array_equal(table(fitted(backwards)), table(generator))


def test_the_kind_of_an_event_changes_what_comes_next():
    users = [[0, 1 + user % 2] for user in range(400)] + [[0], [0]]
    history = in_steps(users, 3, kinds=("click", "order"))
    history = with_events(history, kind=(history.events.user % 2).astype(np.int8))
    assert first_choices(fitted(history), [400, 401]) == [1, 2]


@pytest.mark.parametrize("by", ["categories", "text"])
def test_an_item_that_never_sold_is_read_by_what_describes_it(by):
    users = [[user % 8, 10 + user % 2] for user in range(400)] + [[8], [9]]
    labels = [*["bread", "guitar"] * 5, "oven", "strings"]
    column = [[label] for label in labels] if by == "categories" else labels
    items = entities(12, **{by: {"about": column}})
    history = replace(in_steps(users, 12), items=items, prefix_events=2)
    assert first_choices(fitted(history), [400, 401]) == [10, 11]


def test_only_the_latest_steps_are_read():
    generator = fitted(in_steps([[0, 1, 2, 3], [4, 1, 2, 3], [0, 4, 2, 3]], 5), history_steps=3)
    same, alike, other = table(generator)
    assert_array_equal(same, alike)
    assert not np.allclose(same, other)
    assert logsumexp(same) == pytest.approx(0, abs=1e-5)


def test_a_warm_start_finds_its_items_by_id_and_leaves_the_older_model_as_it_was():
    older = fitted(ring())
    before = {name: weight.copy() for name, weight in older.learned.weights.items()}
    ids = text_index(["000", *older.history.items.ids])
    newer = replace(ring(first=1), items=replace(entities(13), ids=ids))
    idle = {"max_batches": 1, "learning_rate": 1e-6}
    expected = (1 + (np.arange(12) + 4) % 12).tolist()
    assert first_choices(fitted(newer, older, **idle), range(12)) == expected
    assert first_choices(fitted(newer, **idle), range(12)) != expected
    for name, weight in older.learned.weights.items():
        assert_array_equal(weight, before[name])


def test_an_older_model_of_another_size_is_passed_over():
    older = fitted(market(), dimensions=8, max_batches=1)
    warm, cold = (fitted(market(), start, max_batches=5) for start in (older, None))
    assert_array_equal(table(warm), table(cold))


def test_a_fit_neither_reads_nor_changes_the_state_that_torch_shares():
    import torch

    def scores(_=None):
        return table(fitted(ring(400), dimensions=128, max_batches=3), range(10))

    threads, results = torch.get_num_threads(), []
    for number in (1, 3):
        torch.set_num_threads(number)
        state = torch.manual_seed(number).get_state()
        results.append(scores())
        assert torch.equal(torch.get_rng_state(), state)
        assert torch.get_num_threads() == number
    torch.set_num_threads(threads)
    with ThreadPoolExecutor(2) as pool:
        results.extend(pool.map(scores, range(2)))
    for result in results[1:]:
        assert_array_equal(result, results[0])


def test_a_run_gives_the_same_bytes_on_any_cores_and_from_cached_fits(cli, tmp_path, monkeypatch):
    data, out = write_log(tmp_path / "shop", draw_log(events=1500)), tmp_path / "out"
    settings = "--set", "sources=covisit,transformer", "--set", "transformer.max_batches=6"

    def files(cores):
        monkeypatch.setattr(workers, "cores", lambda: cores)
        outcome = cli("track", "all", "--data", data, "--out", out, "--json", *SMALL, *settings)
        assert outcome.status == 0, outcome.err
        folder = Path(json.loads(outcome.out)["folder"])
        return json.loads(outcome.out)["scores"], (folder / "next.csv").read_bytes()

    cold = files(cores=1)
    for entry in (out / "cache").glob("*/*"):
        if entry.parent.name != "generators":
            entry.unlink()
    assert files(cores=1) == cold
    shutil.rmtree(out / "cache")
    assert files(cores=4) == cold


def trainer_of(items, chances=None, **settings):
    from shortlist.models.next_step import Trainer

    own = sparse.eye_array(items, format="csr", dtype=np.float32)
    settings = Transformer.Settings(dropout=0, **settings)
    return Trainer(own, chances, settings, np.random.default_rng(0), "cpu")


def random_weights(shapes):
    rng = np.random.default_rng(1)
    return {name: rng.normal(0, 0.4, shape).astype(np.float32) for name, shape in shapes.items()}


def test_scoring_computes_what_training_does():
    from shortlist.models.next_step import TrainedLayers

    trainer, user = trainer_of(1, history_steps=5), np.array([0, 0, 0, 1, 1, 2, 3, 3, 3, 3])
    weights = random_weights(layer_shapes(2, 8) | {"inputs": (10, 8)})
    tensors = {name: trainer.tensor(weight) for name, weight in weights.items()}
    trained = TrainedLayers(tensors, 2, user, trainer)(tensors["inputs"])
    assert_allclose(Layers(weights, 2, user)(weights["inputs"]), trained.numpy(), atol=1e-4)


def test_with_many_negatives_the_loss_is_that_of_the_whole_softmax():
    chances, items = np.array([0.4, 0.3, 0.15, 0.1, 0.05]), np.array([0, 4, 2, 1, 3])
    trainer = trainer_of(5, chances, history_steps=4, negatives=60_000, sharpness=2)
    weights = random_weights(layer_shapes(1, 8) | {"terms": (5, 8)})
    user, no_kinds = np.array([0, 0, 0, 1, 1]), sparse.csr_array((5, 0))
    batch = UserSteps(user, trainer.terms[items], no_kinds)
    loss = trainer.loss({name: trainer.tensor(w) for name, w in weights.items()}, batch)

    vectors = weights["terms"] / np.linalg.norm(weights["terms"], axis=1, keepdims=True)
    tastes = Layers(weights, 1, user)(vectors[items])
    logits = 2 * tastes @ vectors.T / np.linalg.norm(tastes, axis=1)[:, None] + np.log(chances)
    each = [logsumexp(logits[step]) - logits[step, items[step + 1]] for step in (0, 1, 3)]
    assert loss.item() == pytest.approx(sum(each) / 4, rel=0.01)
