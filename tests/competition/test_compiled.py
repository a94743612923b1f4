import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest

from shortlist.competition.compiled import Float32s, Int32s, compiled


@compiled
def _add_at(totals: Float32s, places: Int32s, amount: float) -> None:
    for place in places:
        totals[place] += amount


def test_inputs_are_converted_and_an_output_of_the_right_type_is_filled():
    totals, places = np.zeros(3, np.float32), np.array([2, 9, 0, 9, 2], np.int64)
    places.flags.writeable = False
    _add_at(totals, places[::2], 1.5)
    assert totals.tolist() == [1.5, 0, 3]


@pytest.mark.parametrize(
    ("step", "error"), [("save", OSError(28, "No space left on device")), ("load", EOFError())]
)
def test_a_loop_runs_though_numbas_cache_is_full_or_damaged(monkeypatch, step, error):
    monkeypatch.setattr("numba.core.caching.Cache.load_overload", Mock(return_value=None))
    monkeypatch.setattr(f"numba.core.caching.Cache.{step}_overload", Mock(side_effect=error))
    compiled(_add_at.__wrapped__)(totals := np.zeros(2, np.float32), np.array([1]), 1.5)
    assert totals.tolist() == [0, 1.5]


def test_numba_is_not_imported_until_a_loop_runs():
    program = "import sys, shortlist.pipeline.track; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
