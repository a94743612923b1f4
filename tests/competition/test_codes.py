import numpy as np
import pytest

from shortlist.competition.codes import are_codes
from tests.contests import draws

NUMBERS = draws(3000, 100).astype(float)
SHUFFLED = np.random.default_rng(1).permutation(100)[NUMBERS.astype(int)]


@pytest.mark.parametrize(
    ("numbers", "outcomes", "expected"),
    [
        (NUMBERS, SHUFFLED // 10, True),
        (np.where(SHUFFLED < 10, np.nan, NUMBERS), SHUFFLED // 10, True),
        (NUMBERS, NUMBERS.astype(int) // 50, False),
        (NUMBERS, draws(3000, 10, seed=2), False),
        (NUMBERS + 0.5, SHUFFLED // 10, False),
        (NUMBERS % 2, NUMBERS.astype(int) % 2, False),
        (NUMBERS[:0], SHUFFLED[:0], False),
    ],
    ids=["code", "with gaps", "amount", "noise", "fractions", "flag", "empty"],
)
def test_a_code_predicts_the_outcome_where_its_neighbours_dont(numbers, outcomes, expected):
    assert are_codes(numbers, outcomes) == expected


def test_a_number_isnt_a_code_just_because_its_owner_repeats_a_choice():
    user = draws(3000, 300)
    age, favourite = draws(300, 100, seed=1)[user].astype(float), draws(300, 40, seed=2)[user]
    assert are_codes(age, favourite)
    assert not are_codes(age, favourite, owners=user)
