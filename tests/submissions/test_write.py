import numpy as np
import pandas as pd
import pytest

from shortlist.competition.atomic import atomic
from shortlist.submissions.read import read_against, read_lists
from shortlist.submissions.write import open_submission


def test_blocks_are_written_as_csv_and_read_back(tmp_path):
    path = tmp_path / "new" / "s.csv"
    with open_submission(path, ("user", "ids"), pd.Index(["007", "a,b", 'c"'])) as submission:
        submission.write(pd.Index(["NA", "x,y"]), np.array([[0, -1], [2, 1]]))
        submission.write(pd.Index([], dtype="str"), np.zeros((0, 2), int))
        submission.write(pd.Index(["z"]), np.array([[-1, -1]]))
    assert path.read_bytes() == b'user,ids\nNA,007\n"x,y","c"" a,b"\nz,\n'
    assert read_lists(path).to_dict() == {"NA": ["007"], "x,y": ['c"', "a,b"], "z": []}


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    (path := tmp_path / "s.csv").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), atomic(path) as file:  # noqa: PT012
        file.write(b"half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_ids_that_became_decimals_are_mended_against_the_tracks_own(tmp_path):
    (path := tmp_path / "s.csv").write_text("user,ids\n7.0,51.0 52\n")
    lists = read_against(path, pd.Index(["7"]), pd.Index(["51", "52"]))
    assert lists.to_dict() == {"7": ["51", "52"]}
