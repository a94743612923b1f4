import logging
import re
import sys
from types import SimpleNamespace

import pytest

from shortlist.cli.terminal import plain_streams, show_progress
from shortlist.execution.progress import quietly, showing_steps, with_progress

logger = logging.getLogger("shortlist")


@pytest.fixture(autouse=True)
def steps(monkeypatch, caplog):
    """Loops on a made-up clock, with logging as the Python API finds it."""
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr("tqdm.std.time", lambda: clock.now)
    monkeypatch.setenv("COLUMNS", "80")
    caplog.set_level(logging.NOTSET, "shortlist")

    def loop(values, description, seconds=10):
        for value in with_progress(values, len(values), description):
            clock.now += seconds
            yield value

    return loop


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
def test_a_notebook_gets_a_bar_that_is_erased_at_the_end(steps, capsys):
    assert list(steps("abcd", "fitting")) == list("abcd")
    output = capsys.readouterr()
    assert re.search(r"\rfitting \[#+\.+\] 1 of 4, 00:30 left", output.err)
    assert (output.out, screen(output.err)) == ("", [""])


def test_nested_bars_in_a_terminal_leave_only_the_log_lines(steps, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with plain_streams(), show_progress():
        for track in steps("ab", "tracks \x1b[2J"):
            for block in steps(range(4), "a long description " * 9):
                if block == 2:
                    logger.warning("in %s", track)
    output = capsys.readouterr().err
    assert screen(output) == ["warning: in a", "warning: in b", ""]
    assert ("tracks" in output, "\x1b" in output) == (True, False)
    assert max(map(len, output.splitlines())) == 79


def test_a_pipe_gets_a_log_line_every_half_minute(steps, capsys):
    with show_progress():
        list(steps(range(8), "fitting"))
    lines = [line.partition("] ")[2] for line in capsys.readouterr().err.splitlines()]
    assert lines == ["fitting: 3 of 8, 00:50 left", "fitting: 6 of 8, 00:20 left"]


@pytest.mark.usefixtures("notebook")
def test_quiet_work_and_short_work_show_nothing(steps, capsys):
    with quietly():
        list(steps(range(8), "quiet"))
    list(steps(range(8), "short", seconds=0.1))
    assert capsys.readouterr().err == ""


@pytest.mark.usefixtures("notebook")
def test_a_notebook_shows_each_step_until_the_next_and_keeps_warnings(capsys, caplog):
    with showing_steps():
        logger.info("a first step, with a long name")
        logger.info("a second step")
        assert screen(capsys.readouterr().err) == ["a second step"]
        logger.warning("mind this")
    assert screen("a second step" + capsys.readouterr().err) == [""]
    assert caplog.messages == ["mind this"]
