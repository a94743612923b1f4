"""A costly test runs for a case or two in the quick tier, and for the rest in the slow one."""

import pytest


def slow_but(quick, cases):
    """For `parametrize`: all the `cases`, with those not in `quick` marked as slow."""
    assert set(quick) <= set(cases)
    return [pytest.param(case, marks=[] if case in quick else pytest.mark.slow) for case in cases]
