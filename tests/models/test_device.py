"""The choice of a device, with a simulated GPU."""

import json
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from shortlist.competition import openmp
from shortlist.competition.errors import InputError
from shortlist.features.device import working_device
from shortlist.features.encoder import EncoderSettings
from shortlist.features.store import Store
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.settings_layers import parse_settings
from tests.pipeline.logs import draw_log, write_log

pytestmark = pytest.mark.neural


@pytest.fixture
def torch():
    import torch

    threads = torch.get_num_threads()
    working_device.cache_clear()
    yield torch
    working_device.cache_clear()
    torch.set_num_threads(threads)


@pytest.fixture
def gpu(torch, monkeypatch):
    """One that PyTorch sees, and that passes or fails a first operation."""
    ones = torch.ones

    def install(*, works):
        def simulated(*shape, device=None, **options):
            if device == "cuda" and not works:
                raise RuntimeError("CUDA error: no kernel image is available\nA long hint")
            return ones(*shape, **options)

        seen = SimpleNamespace(is_available=lambda: True)
        monkeypatch.setattr(torch, "ones", simulated)
        with monkeypatch.context() as patch:
            patch.setattr(torch, "cuda", seen)
            working_device.cache_clear()
            return working_device("auto")

    return install


def test_a_gpu_that_works_is_used_unless_the_cpu_is_named(gpu):
    assert (gpu(works=True), working_device("cpu")) == ("cuda", "cpu")


def test_a_gpu_that_fails_gives_way_to_the_cpu_unless_it_is_named(gpu, caplog):
    assert gpu(works=False) == "cpu"
    assert "using the CPU" in caplog.text
    with pytest.raises(InputError, match=r"'cuda' \(CUDA error: no kernel image is available\)"):
        working_device("cuda")


@pytest.mark.parametrize("name", ["gpu", "cuda:99", "meta"])
def test_a_device_that_doesnt_work_is_refused_before_any_work(torch, name):
    with pytest.raises(InputError, match=f"hardware.device: PyTorch can't use '{name}'"):
        Recipe(parse_settings({"hardware.device": name}), model="transformer")


def test_a_fit_on_one_device_is_not_cached_for_another(gpu):
    keys = []
    for works in True, False:
        gpu(works=works)
        keys.append(Recipe(parse_settings({}), model="transformer").generator_key("transformer"))
    assert keys[0] != keys[1]


def test_a_run_trains_on_the_named_device_and_records_it(gpu, cli, tmp_path):
    gpu(works=True)
    data = write_log(tmp_path / "data", draw_log())
    options = "--data", data, "--out", tmp_path, "--model", "transformer", "--validate-only"
    changes = "--set", "hardware.device=cpu", "--set", "transformer.max_batches=2"
    assert cli("track", "all", *options, *changes).status == 0
    (record,) = tmp_path.glob("runs/*/run.json")
    assert json.loads(record.read_bytes())["settings"]["hardware"]["device"] == "cpu"


def test_the_encoder_is_loaded_on_the_chosen_device(gpu, monkeypatch):
    load = Mock()
    monkeypatch.setattr("shortlist.features.encoder._encoded", Mock(return_value=np.ones((1, 1))))
    monkeypatch.setattr("shortlist.features.encoder._load", load)
    gpu(works=True)
    store = Store()
    for device in "auto", "cpu":
        EncoderSettings().encode(["tea"], store, device)
    assert [call.args[2] for call in load.call_args_list] == ["cuda", "cpu"]


def test_on_macos_pytorch_starts_no_threads(torch, monkeypatch):
    torch.set_num_threads(2)
    monkeypatch.setattr(openmp, "sys", SimpleNamespace(platform="darwin", modules=["torch"]))
    working_device("cpu")
    assert torch.get_num_threads() == 1
