import pytest

from shortlist.competition.errors import InputError
from shortlist.competition.extras import require_extra


@pytest.fixture(params=["checkout", "installed"])
def install(request, tmp_path, monkeypatch):
    """Put a package's metadata first on the path."""
    if request.param == "installed":
        monkeypatch.setattr("shortlist.competition.extras.PYPROJECT", tmp_path / "absent.toml")

    def install(name, version):
        folder = tmp_path / f"{name}-{version}.dist-info"
        folder.mkdir()
        (folder / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
        monkeypatch.syspath_prepend(tmp_path)

    return install


@pytest.mark.parametrize(
    ("extra", "name", "version"),
    [
        ("kaggle", "kaggle", "2.0.2"),
        ("tune", "optuna", "3.6.1"),
        ("cluster", "dask", "2024.12.1"),
        ("neural", "torch", "2.1.0+cu121"),
        ("catboost", "catboost", "1.1"),
    ],
)
def test_a_package_that_is_too_old_gets_the_install_message(install, extra, name, version):
    install(name, version)
    with pytest.raises(InputError) as refusal:
        require_extra(extra, "json", by="this")
    assert f"{name} {version} is older than" in str(refusal.value)
    assert f'pip install ".[{extra}]"' in str(refusal.value)


def test_a_new_enough_package_passes_whatever_other_extras_have(install):
    install("optuna", "4.2.0.dev1")
    install("kaggle", "1.0")
    require_extra("tune", "json", by="tune")
    with pytest.raises(InputError, match=r"^tune needs the tune extra"):
        require_extra("tune", "no_such_module", by="tune")
