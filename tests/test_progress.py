import logging
import sys
from itertools import count

import pytest

from shortlist.cli.terminal import plain_streams, show_progress
from shortlist.execution.progress import quietly, with_progress

logger = logging.getLogger("shortlist")


@pytest.fixture(autouse=True)
def slow_steps(monkeypatch, caplog):
    """Each step takes ten seconds, and logging is as the Python API finds it."""
    monkeypatch.setattr("shortlist.execution.progress.monotonic", count(step=10).__next__)
    monkeypatch.setenv("COLUMNS", "80")
    caplog.set_level(logging.NOTSET, "shortlist")


@pytest.fixture
def notebook(monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", object())


def screen(output):
    """What stays visible, when a carriage return goes back to write over the line."""
    lines = []
    for line in output.split("\n"):
        visible = ""
        for stroke in line.split("\r"):
            visible = stroke + visible[len(stroke) :]
        lines.append(visible.rstrip())
    return lines


@pytest.mark.usefixtures("notebook")
def test_a_notebook_gets_a_bar_that_is_erased_at_the_end(capsys):
    assert list(with_progress("abcd", 4, "fitting")) == list("abcd")
    output = capsys.readouterr()
    assert "\rfitting [#####...............] 1 of 4, 0:00:30 left" in output.err
    assert (output.out, screen(output.err)) == ("", [""])


def test_nested_bars_in_a_terminal_leave_only_the_log_lines(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with plain_streams(), show_progress():
        for track in with_progress("ab", 2, "tracks \x1b[2J"):
            for block in with_progress(range(4), 4, "a long description " * 9):
                if block == 2:
                    logger.warning("in %s", track)
    output = capsys.readouterr().err
    assert screen(output) == ["warning: in a", "warning: in b", ""]
    assert ("tracks" in output, "\x1b" in output) == (True, False)
    assert max(map(len, output.splitlines())) == 79


def test_a_pipe_gets_a_log_line_every_half_minute(capsys):
    with show_progress():
        list(with_progress(range(8), 8, "fitting"))
    lines = [line.partition("] ")[2] for line in capsys.readouterr().err.splitlines()]
    assert lines == ["fitting: 3 of 8, 0:00:50 left", "fitting: 6 of 8, 0:00:20 left"]


@pytest.mark.usefixtures("notebook")
def test_quiet_work_and_short_work_show_nothing(capsys, monkeypatch):
    with quietly():
        list(with_progress(range(8), 8, "quiet"))
    monkeypatch.setattr("shortlist.execution.progress.monotonic", count(step=0.1).__next__)
    list(with_progress(range(8), 8, "short"))
    assert capsys.readouterr().err == ""
