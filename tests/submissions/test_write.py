import pytest

from shortlist.competition.atomic import atomic
from shortlist.competition.layouts.list_cell import Spaces
from shortlist.competition.layouts.sample import Sample
from shortlist.competition.lists import IdLists
from shortlist.submissions.read import read_predictions
from shortlist.submissions.write import write_file


def test_blocks_are_written_as_csv_and_read_back(tmp_path, monkeypatch):
    monkeypatch.setattr("shortlist.competition.layouts.sample.BLOCK_ROWS", 2)
    lists = {"NA": ["007"], "x,y": ['c"', "a,b"], "z": []}
    write_file(
        path := tmp_path / "new" / "s.csv",
        Sample(Spaces(header := ("user", "ids")), header),
        IdLists.from_dict(lists),
    )
    assert path.read_bytes() == b'user,ids\nNA,007\n"x,y","c"" a,b"\nz,\n'
    assert read_predictions(path).to_dict() == lists


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    (path := tmp_path / "s.csv").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), atomic(path) as file:  # noqa: PT012
        file.write(b"half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
