import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.commands import COMMANDS, NOT_TIMED
from shortlist.cli import program


def test_every_command_is_timed_unless_it_needs_kaggle():
    timed = {command.shell.split()[0] for command in COMMANDS.values() if command.shell}
    assert timed | NOT_TIMED == set(program.commands)


@pytest.mark.slow
def test_a_command_gets_its_seconds_memory_ratio_and_seconds_in_python(tmp_path):
    options = "--input", "demo", "--only", "explain", "--effort", "quick"
    command = sys.executable, "-m", "benchmarks.commands", tmp_path, *options
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    row = next(line.split() for line in printed.splitlines() if line.startswith("explain  "))
    assert [float(cell) > 0 for cell in row[1:]] == [True] * 5
