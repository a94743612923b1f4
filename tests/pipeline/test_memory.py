import errno
import os

import numpy as np
import pyarrow as pa
import pytest
from lightgbm.basic import LightGBMError

import shortlist
from shortlist.competition.errors import InputError
from shortlist.execution.memory import within_memory
from shortlist.models.registry import GENERATORS


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


def test_a_model_too_large_for_the_machine_names_its_setting(shop, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(GENERATORS["als"], "fit", lambda *_: np.empty(2**60, np.uint8))
    result = cli("track", "all", "--data", shop, "--out", tmp_path, "--model", "als")
    assert result.status == 2
    assert result.err.splitlines()[-1].startswith("error: ran out of memory (Unable to allocate")
    assert "lower als.factors" in result.err
    assert list((tmp_path / "runs").iterdir()) == []


def test_from_python_it_is_an_input_error_and_a_memory_error(shop, tmp_path, monkeypatch):
    competition = shortlist.load(shop)
    monkeypatch.setattr("threading.Thread.start", raising(RuntimeError("can't start new thread")))
    with pytest.raises(InputError, match=r"ran out of memory .* pool\.size") as caught:
        shortlist.run(competition, out=tmp_path, effort="quick")
    assert isinstance(caught.value, MemoryError)
    assert list((tmp_path / "runs").iterdir()) == []


def test_a_file_too_large_to_read_is_not_called_damaged(shop, cli, monkeypatch):
    failure = pa.ArrowMemoryError("malloc of size 64 failed")
    monkeypatch.setattr("shortlist.competition.reading.tables.as_dictionary", raising(failure))
    monkeypatch.setattr("pyarrow.csv.read_csv", raising(failure))
    assert cli("stats", "--data", shop).err.startswith("error: ran out of memory (malloc")


@pytest.mark.parametrize(
    "error", [LightGBMError("std::bad_alloc"), OSError(errno.ENOMEM, "Cannot allocate memory")]
)
def test_a_librarys_own_report_is_recognised_behind_another_error(error):
    with pytest.raises(InputError, match="ran out of memory"), within_memory():
        raise InputError("my ranker failed") from error


@pytest.mark.parametrize("error", [LightGBMError("no such label"), InputError("no 'bad_alloc'")])
def test_other_errors_pass(error):
    with pytest.raises(type(error)) as caught, within_memory():
        raise error
    assert caught.value is error


def test_a_table_that_fills_the_disk_leaves_none_of_its_files(shop, tmp_path, monkeypatch):
    table = shortlist.training_table(shortlist.load(shop), out=tmp_path, effort="quick", folds=1)
    folder, real_write = tmp_path / "table", os.write

    def write(descriptor, data):
        if len(list(folder.iterdir())) > 1:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real_write(descriptor, data)

    monkeypatch.setattr("os.write", write)
    with pytest.raises(OSError, match=r"No space.*\.parquet"):
        table.write(folder)
    assert list(folder.iterdir()) == []
