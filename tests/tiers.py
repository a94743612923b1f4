"""Which cases of a test run in the quick tier."""

import pytest


def slow_but(cases, *quick):
    """All the cases, of which only the `quick` ones run by default."""
    assert {*quick} <= {*cases}
    return [case if case in quick else pytest.param(case, marks=pytest.mark.slow) for case in cases]
