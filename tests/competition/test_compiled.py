import subprocess
import sys

import numpy as np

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


def test_numba_is_not_imported_until_a_loop_runs():
    program = "import sys, shortlist.pipeline.track; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
