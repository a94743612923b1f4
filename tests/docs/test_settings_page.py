"""docs/settings.md is what its script makes of the settings' docstrings."""

import json
import re

import pytest

from docs import make_settings
from shortlist.competition.options import Options, dotted
from shortlist.pipeline.settings_layers import parse_settings

PAGE = make_settings.PAGE.read_text(encoding="utf-8")


def test_the_page_is_current():
    assert make_settings.page() == PAGE, "Run `python docs/make_settings.py`."


def test_the_page_gives_every_setting_with_its_default():
    rows = dict(re.findall(r"^\| `([\w.-]+)` \| (.*?) \|", PAGE, re.MULTILINE))
    for key, default in dotted(parse_settings({}).as_dict()).items():
        generator, _, field = key.partition(".")
        if key not in rows and default != {}:  # a generator may have no settings
            assert field in rows, key
            shown = field if default is None else f"{field}={json.dumps(default)}"
            assert f"`{shown}`" in rows[generator], key
        elif isinstance(default, int | float | str):
            assert json.loads(rows[key].strip("`")) == default, key


class Base(Options):
    depth: int = 1
    """How deep.

    A reason, which the page leaves out.
    """


class Derived(Base):
    depth: int = 2
    width: int = 3


def test_a_field_with_another_default_keeps_its_meaning():
    kind = make_settings.describer(Derived, "depth")
    assert make_settings.row("a.depth", 2, kind) == ["`a.depth`", "`2`", "How deep"]


def test_a_setting_with_no_description_is_refused():
    with pytest.raises(LookupError, match=r"Derived\.width has no description"):
        make_settings.describer(Derived, "width")
