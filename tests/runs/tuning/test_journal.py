import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("optuna")

from shortlist.runs.tuning.search import _open_study

KILLED_WHILE_WRITING = """
import os, sys
from pathlib import Path
from shortlist.runs.tuning.search import _open_study
os.symlink = None
journal = Path(sys.argv[1])
study = _open_study(journal, 0, False)
study.tell(study.ask(), 0.5)
os.fsync = lambda _: (os.truncate(journal, journal.stat().st_size - 9), os._exit(9))
study.ask()
"""


@pytest.mark.slow
def test_a_search_killed_while_it_holds_the_lock_is_resumed(tmp_path):
    journal = tmp_path / "als.journal"
    command = [sys.executable, "-c", KILLED_WHILE_WRITING, journal]
    assert subprocess.run(command, cwd=Path(__file__).parents[3]).returncode == 9
    study = _open_study(journal, 0, False)
    study.tell(study.ask(), 0.25)
    assert [trial.value for trial in _open_study(journal, 0, False).trials] == [0.5, 0.25]
