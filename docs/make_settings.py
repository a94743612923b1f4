"""Writes settings.md from the code. Run `python docs/make_settings.py` after changing a setting.

A setting's meaning is the first paragraph of the docstring under its field. The docstrings are read
here, as pydantic's `use_attribute_docstrings` would parse the source at every start-up.
"""

import ast
import inspect
import json
import textwrap
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from shortlist.competition.options import Options
from shortlist.ensembles.meanings import first_paragraph
from shortlist.features.families import FAMILIES
from shortlist.models.item_to_item import LinkSettings
from shortlist.models.registry import GENERATORS
from shortlist.models.sample import SampleSettings
from shortlist.pipeline.settings import Settings
from shortlist.pipeline.settings_layers import parse_settings

PAGE = Path(__file__).with_name("settings.md")
# A generator's field with no docstring means what the field of that name means in these.
COMMON = SampleSettings, LinkSettings

TEMPLATE = """\
<!-- Written by make_settings.py from the fields' docstrings. -->
# Settings

[Methods](methods.md#settings) says how to give a setting, and what changes these defaults.

## The ensemble

The `demand` settings need `[windows]` or dated `[splits]`, and `groups` a track of groups.

{ensemble}

## Generators

A *window* is the length of the period to predict. A *step* is one of the user's events or baskets.
Unset [sizes](methods.md#sizes) follow from the log.

{own}

## Shared settings

Write these under a generator's name, as in `--set ease.max_items=5000`.

{shared}

{shared_defaults}
"""


@cache
def docstrings(kind: type) -> dict[str, str]:
    """By field, for those that the class itself declares."""
    (definition,) = ast.parse(textwrap.dedent(inspect.getsource(kind))).body
    found = {}
    for pair in pairwise(definition.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(ast.Constant(str(text))):
                found[name] = first_paragraph(text)
    return found


def describer(kind: type[Options], field: str, common: tuple[type, ...] = ()) -> type:
    """The class whose docstring gives the field's meaning."""
    for base in (*kind.__mro__, *common):
        if issubclass(base, Options) and field in docstrings(base):
            return base
    raise LookupError(f"{kind.__qualname__}.{field} has no description. Put a docstring under it.")


def table(header: list[str], rows: list[list[str]]) -> str:
    head, *body = (f"| {' | '.join(row)} |" for row in (header, *rows))
    return "\n".join([head, "|---" * len(header) + "|", *body])


def as_text(default: Any) -> str:
    if default in (None, {}):
        return "unset"
    return ",".join(default) if default and isinstance(default, list) else json.dumps(default)


def row(key: str, default: Any, kind: type) -> list[str]:
    text = as_text(default)
    shown = "all" if default == [*FAMILIES] else text if text == "unset" else f"`{text}`"
    return [f"`{key}`", shown.replace(",", "`, `"), docstrings(kind)[key.rpartition(".")[2]]]


def page() -> str:
    defaults, ensemble = parse_settings({}).as_dict(), []
    for name, field in Settings.model_fields.items():
        if isinstance(values := defaults[name], dict):
            kind = field.annotation
            ensemble += [row(f"{name}.{key}", v, describer(kind, key)) for key, v in values.items()]
        else:
            ensemble.append(row(name, values, describer(Settings, name)))

    described = {
        name: [(key, describer(generator.Settings, key, COMMON)) for key in defaults[name]]
        for name, generator in sorted(GENERATORS.items())
    }
    uses = Counter(setting for settings in described.values() for setting in settings)
    own, shared_defaults = [], []
    for name, settings in described.items():
        shared = []
        for key, kind in settings:
            if uses[key, kind] == 1:
                own.append(row(f"{name}.{key}", defaults[name][key], kind))
            else:
                value = defaults[name][key]
                shared.append(f"`{key}`" if value is None else f"`{key}={as_text(value)}`")
        if shared:
            shared_defaults.append([f"`{name}`", ", ".join(shared)])
    meanings = sorted([f"`{k}`", docstrings(kind)[k]] for (k, kind), n in uses.items() if n > 1)

    header = ["Setting", "Default", "Meaning"]
    return TEMPLATE.format(
        ensemble=table(header, ensemble),
        own=table(header, own),
        shared=table(["Setting", "Meaning"], meanings),
        shared_defaults=table(["Generator", "Defaults (a bare name is unset)"], shared_defaults),
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
