import numpy as np
import pytest
from scipy.special import expit, logit

from shortlist.ensembles.examples import Examples
from shortlist.ensembles.residuals import Residuals, losses
from shortlist.features.feature import CATEGORY

REQUESTS, ITEMS = 2000, 20
QUERY, ITEM = np.divmod(np.arange(REQUESTS * ITEMS), ITEMS)
LATER = QUERY >= REQUESTS // 2
SCORE, COLUMN = np.random.default_rng(0).normal(size=(2, len(QUERY)))


def gain(columns, effect, *, of_items=(), hindsight=0.0, scores=SCORE, by_list=True):
    """The share of the loss removed in the later fold, where the log-odds are SCORE + `effect`."""
    labels = 1.0 * (np.random.default_rng(1).random(len(QUERY)) < expit(SCORE + effect - 3))
    examples = Examples([], np.empty((len(labels), 0)), labels, 0 * labels, QUERY, 0.0)
    rows = Residuals(
        examples, scores + hindsight, hindsight + 0 * labels, LATER, 1 * LATER, by_list
    )
    return 1 - rows.loss_with(columns, of_items).sum() / rows.loss.sum()


def test_the_losses_are_log_loss_and_each_positives_share_of_its_list():
    p, true, query = (
        np.array([0.5, 0.3, 0.2, 0.4]),
        np.array([1.0, 1, 0, 1]),
        np.array([0, 0, 0, 1]),
    )
    by_pair, by_list = (losses(logit(p), true, query, by_list=one) for one in (False, True))
    assert by_pair == pytest.approx(-np.log([0.5, 0.3, 0.8, 0.4]))
    assert by_list == pytest.approx([*(-np.log([0.5, 0.3]) / 2**0.5), 0, 0])


@pytest.mark.parametrize("scores", [SCORE, 50 * SCORE + 7, expit(SCORE - 3)])
def test_the_gain_is_near_that_of_the_true_model_on_any_scale_of_scores(scores):
    true = 1.0 * (np.random.default_rng(1).random(len(QUERY)) < expit(SCORE + COLUMN - 3))
    without, best = (
        losses(odds[LATER], true[LATER], QUERY[LATER], by_list=True).sum()
        for odds in (0.9 * SCORE - 2.6, SCORE + COLUMN - 3)
    )
    assert gain({"new": COLUMN}, COLUMN, scores=scores) == pytest.approx(
        1 - best / without, rel=0.15
    )
    assert abs(gain({"copy": SCORE}, COLUMN, scores=scores)) < 0.003


def test_a_column_of_requests_counts_only_where_probabilities_do():
    level = COLUMN[QUERY]
    assert abs(gain({"level": level}, level)) < 0.005
    assert gain({"level": level}, level, by_list=False) > 0.05


def test_the_codes_of_a_category_need_no_order():
    codes = np.random.default_rng(2).integers(100, size=len(QUERY))
    assert gain({f"kind{CATEGORY}": codes}, 2.0 * (codes % 2) - 1) > 0.05


def test_a_column_of_items_gains_only_by_what_carries_over_to_the_next_window():
    lasting, passing = COLUMN[ITEM], COLUMN[ITEM + ITEMS * LATER]
    columns = {"of items": lasting}
    assert gain(columns, lasting, of_items=columns, hindsight=lasting) > 0.05
    assert gain(columns, passing, of_items=columns, hindsight=passing) < 0.005
