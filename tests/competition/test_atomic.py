"""Renames that are refused, as on Windows while another program has the file open."""

from pathlib import Path

import pytest

from shortlist.competition.atomic import atomic
from shortlist.competition.errors import InputError


@pytest.fixture
def refuse(monkeypatch):
    """Refuse the next so many renames."""

    def start(times):
        replace, left = Path.replace, iter(range(times))

        def held(draft, path):
            if next(left, None) is not None:
                raise PermissionError(13, "Access is denied")
            return replace(draft, path)

        monkeypatch.setattr(Path, "replace", held)

    monkeypatch.setattr("shortlist.competition.atomic.RENAME_WAITS", [0, 0])
    return start


def write(path):
    with atomic(path) as file:
        file.write(b"new")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_refusal_that_passes_is_waited_out(refuse, tmp_path):
    (tmp_path / "a.csv").write_bytes(b"old")
    refuse(2)
    write(tmp_path / "a.csv")
    assert contents(tmp_path) == {"a.csv": b"new"}


def test_a_new_file_that_cant_be_renamed_is_copied(refuse, tmp_path):
    refuse(99)
    write(tmp_path / "a.csv")
    assert contents(tmp_path) == {"a.csv": b"new"}


def test_a_file_that_cant_be_replaced_is_kept_and_so_is_the_new_one(refuse, tmp_path):
    (tmp_path / "a.csv").write_bytes(b"old")
    refuse(99)
    with pytest.raises(InputError, match=r"a\.csv: Access is denied") as caught:
        write(tmp_path / "a.csv")
    (draft,) = tmp_path.glob(".*")
    assert f"kept as {draft}" in str(caught.value)
    assert contents(tmp_path) == {"a.csv": b"old", draft.name: b"new"}
