"""`keywords`: the terms that a text model chooses for each item."""

from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api.types import is_list_like

from shortlist.api.data import Competition, File, require_competition
from shortlist.api.exploring import one_of
from shortlist.api.recipes import SettingsSource, settings_layers
from shortlist.competition.errors import InputError
from shortlist.competition.history import Roles
from shortlist.competition.reading.typed import cell_text
from shortlist.execution.cache import Cache
from shortlist.explore.choices import KeywordModel
from shortlist.models.keybert import KeyBert
from shortlist.models.word2vec import Word2Vec
from shortlist.pipeline.settings_layers import parse_settings


def keywords(
    competition: Competition,
    ids: Any = (),
    model: str = KeywordModel.WORD2VEC,
    *,
    settings: SettingsSource = None,
    out: File = "out",
) -> pd.DataFrame:
    """The `item`, `title` and `keywords` of these items or of all, the heaviest keyword first."""
    require_competition(competition, "keywords")
    ids = [*map(cell_text, ids if is_list_like(ids) else [ids])]
    method = KeyBert if one_of(KeywordModel, model) is KeywordModel.KEYBERT else Word2Vec
    layers, origin = settings_layers(settings)
    chosen = parse_settings(*layers, origin=origin)
    own = chosen.of(method.name)
    method.require(own)
    items, table = competition.items, competition.spec.items
    if table is None or not items.text:
        raise InputError(
            f"{competition.spec.name} has no item text. Declare it as text under [items]."
        )
    rows = items.ids.get_indexer(ids or items.ids)
    if ids and rows.min() < 0:
        unknown = ids[rows.argmin()]
        raise InputError(f"{table.file} has no item {unknown!r}. Give an id from {table.id!r}.")
    generator = method(own, store=Cache(Path(out, "cache")))
    generator.device = chosen.hardware.device
    terms = generator.keywords(items, Roles(meant_for=table.audience))
    found = [(items.ids[row], items.titles[row], terms.of(row)) for row in rows]
    return pd.DataFrame(found, columns=["item", "title", "keywords"])
