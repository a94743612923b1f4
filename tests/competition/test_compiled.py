import subprocess
import sys
from importlib.util import module_from_spec, spec_from_file_location
from unittest.mock import Mock

import numpy as np
import pytest

from shortlist.competition.compiled import Float32s, Int32s, compiled

NO_SPACE = OSError(28, "No space left on device")


@compiled
def _add_at(totals: Float32s, places: Int32s, amount: float) -> None:
    for place in places:
        totals[place] += amount


def test_inputs_are_converted_and_an_output_of_the_right_type_is_filled():
    totals, places = np.zeros(3, np.float32), np.array([2, 9, 0, 9, 2], np.int64)
    places.flags.writeable = False
    _add_at(totals, places[::2], 1.5)
    assert totals.tolist() == [1.5, 0, 3]


@pytest.mark.parametrize(("step", "error"), [("save", NO_SPACE), ("load", EOFError())])
def test_a_loop_runs_though_numbas_cache_is_full_or_damaged(monkeypatch, step, error):
    monkeypatch.setattr("numba.core.caching.Cache.load_overload", Mock(return_value=None))
    monkeypatch.setattr(f"numba.core.caching.Cache.{step}_overload", Mock(side_effect=error))
    compiled(_add_at.__wrapped__)(totals := np.zeros(2, np.float32), np.array([1]), 1.5)
    assert totals.tolist() == [0, 1.5]


def test_an_older_versions_code_is_not_run_after_a_write_to_numbas_cache_failed(
    tmp_path, monkeypatch
):
    def loop_of_version(number):
        (file := tmp_path / "loops.py").write_text(f"def answer():\n    return {number}\n")
        spec = spec_from_file_location(file.stem, file)
        monkeypatch.setitem(sys.modules, file.stem, module := module_from_spec(spec))
        spec.loader.exec_module(module)
        return module.answer

    assert compiled(loop_of_version(1))() == 1
    upgraded = loop_of_version(20)
    with monkeypatch.context() as full_disk:
        full_disk.setattr(
            "numba.core.caching.IndexDataCacheFile._save_data", Mock(side_effect=NO_SPACE)
        )
        assert compiled(upgraded)() == 20
    assert compiled(upgraded)() == 20


def test_numba_is_not_imported_until_a_loop_runs():
    program = "import sys, shortlist.pipeline.track; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
