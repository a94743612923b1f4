import errno
import os
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from lightgbm.basic import LightGBMError

import shortlist
from shortlist.competition.arrays import slots_of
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


@pytest.mark.slow
@pytest.mark.parametrize("key", ["only_repeats = true", 'candidates = "given.csv"'])
def test_one_long_list_of_candidates_costs_no_memory_in_the_other_rows(key, tmp_path):
    users, items = 500, 20_000
    short = np.random.default_rng(0).integers(300, size=(users, 8))
    events = [(user, item, step) for (user, step), item in np.ndenumerate(short)]
    events += [(0, item, step) for step in (8, 9) for item in range(items)]
    pd.DataFrame(events, columns=["user", "item", "step"]).to_csv(tmp_path / "log.csv", index=False)
    lists = [" ".join(map(str, set(own))) for own in [range(items), *short[:0:-1]]]
    pd.Series(lists, name="items").rename_axis("user").to_csv(tmp_path / "given.csv")
    (tmp_path / "competition.toml").write_text(
        'events = { file = "log.csv", user = "user", item = "item", order = "step" }\n'
        f'holdout.take = "last"\n[tracks.next]\nusers = "given.csv"\nk = 3\n{key}'
    )
    settings = {"sources": ["repurchase"], "features": ["sales"]}
    competition = shortlist.load(tmp_path)
    tracemalloc.start()
    try:
        shortlist.run(competition, out=tmp_path / "out", effort="quick", settings=settings)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < users * items * np.int32().itemsize


@pytest.mark.slow
def test_one_long_list_pads_no_other_in_a_blend_under_a_metric_of_whole_lists(tmp_path):
    rng, lengths = np.random.default_rng(0), np.full(1500, 4)
    lengths[[*range(5), 1400]] = longest = 8000
    rows = pd.DataFrame({"id": np.repeat(range(1500), lengths), "item": slots_of(lengths)})
    rows["fit"] = rng.normal(size=len(rows))
    rows["taken"] = 1 * (rows.fit + rng.normal(size=len(rows)) > 1)
    train, test = rows[rows.id < 1000], rows[rows.id >= 1000].drop(columns="taken")
    spec = {
        "events": {"file": "train", "item": "item", "taken": "taken", "numbers": ["fit"]},
        "holdout": {"take": "rows", "test": "test", "id": "id"},
        "tracks": {"main": {"users": "sample", "metric": "list-auc"}},
    }
    sample = test.astype({"item": str}).groupby("id", as_index=False).item.agg(" ".join)
    competition = shortlist.from_frames(spec, {"train": train, "test": test, "sample": sample})
    runs = [shortlist.run(competition, out=tmp_path, model=m) for m in ("popularity", "context")]
    tracemalloc.start()
    try:
        shortlist.blend(runs)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1000 * longest * np.int32().itemsize
