import sys

import pytest

from shortlist.competition.errors import InputError
from shortlist.models.registry import GENERATORS
from shortlist.submissions.kaggle.client import Client


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a package that fails on import first on the path."""

    def install(name, version):
        folder = tmp_path / f"{name}-{version}.dist-info"
        folder.mkdir()
        (folder / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
        (tmp_path / f"{name}.py").write_text("raise ImportError")
        monkeypatch.syspath_prepend(tmp_path)

    return install


@pytest.mark.parametrize("name", [n for n, kind in GENERATORS.items() if not kind.neural_modules])
def test_old_neural_libraries_do_not_matter_to_other_generators(install, name):
    install("keybert", "0.7.0")
    install("torch", "2.1.0+cu121")
    kind = GENERATORS[name]
    kind.require(kind.Settings())


def test_a_generator_that_uses_a_missing_library_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    kind = GENERATORS["two-tower"]
    with pytest.raises(InputError, match=r'^two-tower needs .* pip install "\.\[neural\]"'):
        kind.require(kind.Settings())


def test_colabs_old_kaggle_client_gets_the_command_that_upgrades_it(install):
    install("kaggle", "2.0.2")
    with pytest.raises(InputError, match=r'2\.0\.2 is older .* pip install "\.\[kaggle\]"'):
        Client("a-slug", by="upload")
