"""`keywords`: the words that a content model knows each item by."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from shortlist.cli.arguments import (
    DEFAULT_OUT,
    CompetitionFile,
    Data,
    Encoding,
    Json,
    Out,
    Overrides,
    SettingsFile,
)
from shortlist.cli.terminal import print_json, print_table
from shortlist.competition.errors import InputError


class KeywordModel(StrEnum):
    WORD2VEC = "word2vec"
    KEYBERT = "keybert"


def keywords(
    data: Data,
    ids: Annotated[
        list[str] | None, Argument(metavar="[ITEM]...", help="Item ids; all if none is given.")
    ] = None,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    model: Annotated[KeywordModel, Option(help="Whose keywords.")] = KeywordModel.WORD2VEC,
    out: Out = DEFAULT_OUT,
    settings_file: SettingsFile = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Show the keywords chosen for each item, the weightiest first."""
    from shortlist.competition.history import Roles
    from shortlist.competition.load import load_competition
    from shortlist.execution.cache import Cache
    from shortlist.models.keybert import KeyBert
    from shortlist.models.word2vec import Word2Vec
    from shortlist.pipeline.settings import read_settings

    method = KeyBert if model is KeywordModel.KEYBERT else Word2Vec
    settings = read_settings(settings_file, overrides or ()).of(method.name)
    method.require(settings)
    loaded = load_competition(data, competition, encoding)
    items, table = loaded.items, loaded.spec.items
    if table is None or not items.text:
        raise InputError(f"{loaded.spec.name} has no item text. Declare it as text under [items].")
    rows = items.ids.get_indexer(ids or items.ids)
    if ids and rows.min() < 0:
        unknown = ids[rows.argmin()]
        raise InputError(f"{table.file} has no item {unknown!r}. Give an id from {table.id!r}.")

    generator = method(settings, store=Cache(out / "cache"))
    terms = generator.keywords(items, Roles(meant_for=table.audience))
    if as_json:
        print_json({items.ids[row]: terms.of(row) for row in rows})
    else:
        lines = ((items.ids[row], items.titles[row], " ".join(terms.of(row))) for row in rows)
        print_table(["item", "title", "keywords"], lines)
