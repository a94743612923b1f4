"""The commands that look at the data: `stats`, `similar`, `rate` and `keywords`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from shortlist.cli.arguments import (
    DEFAULT_OUT,
    CompetitionFile,
    Data,
    Encoding,
    Json,
    Out,
    Overrides,
    Seed,
    SettingsFile,
)
from shortlist.cli.terminal import print_json, print_table, with_none
from shortlist.explore.choices import KeywordModel, Measure, RatingModel

if TYPE_CHECKING:
    import pandas as pd


def stats(
    data: Data,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    n: Annotated[int, Option("-n", min=1, max=1000, help="The length of each top list.")] = 10,
    plots: Annotated[
        Path | None, Option(file_okay=False, help="Also draw PNG plots into this folder.")
    ] = None,
    seed: Seed = 0,
    out: Out = DEFAULT_OUT,
    as_json: Json = False,
) -> None:
    """Describe the data: sizes, gaps, best sellers, and what similarities can tell."""
    from shortlist.api import load, stats

    tables = stats(load(data, competition, encoding, out=out), n=n, seed=seed, plots=plots)
    if as_json:
        print_json({name: _records(table) for name, table in tables.items()})
        return
    for table in tables.values():
        for column in table.columns.intersection(["ids", "titles"]):
            table[column] = [" + ".join(names) if any(names) else "" for names in table[column]]
        _print_frame(table, table.attrs["heading"])
        print()


def similar(
    item: Annotated[str, Argument(help="An item's id or title.")],
    data: Data,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    measure: Annotated[Measure, Option(help="How to compare two items.")] = Measure.JACCARD,
    min_users: Annotated[int, Option(min=0, help="Drop items with fewer users than this.")] = 1,
    n: Annotated[int, Option("-n", min=1, help="How many items to list.")] = 10,
    as_json: Json = False,
) -> None:
    """List the items most like ITEM, by who bought or rated them."""
    from shortlist.api import load, similar

    nearest = similar(load(data, competition, encoding), item, measure, min_users=min_users, n=n)
    if as_json:
        print_json(_records(nearest[["item", "similarity"]]))
    elif not nearest.empty:
        _print_frame(nearest, f"Nearest to {nearest.attrs['item']} by {measure}")


def rate(
    data: Data,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    model: Annotated[
        list[RatingModel] | None, Option(help="Only this model; may be repeated.")
    ] = None,
    user: Annotated[str | None, Option(help="Also predict this user's rating of --item.")] = None,
    item: Annotated[str | None, Option(help="An item's id or title.")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Measure rating predictions on a held-out quarter of the ratings."""
    from shortlist.api import load, rate

    rated = rate(
        load(data, competition, encoding), model or RatingModel, user=user, item=item, seed=seed
    )
    if as_json:
        print_json(rated.to_dict("index"))
        return
    title = f"Error on a held-out quarter of {rated.attrs['ratings']:,} ratings"
    if rated.attrs["item"]:
        title += f", and the rating of {rated.attrs['item']} by {user}"
    print_table(["model", *rated], rated.itertuples(), title)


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
    from shortlist.api import SettingsOptions, keywords, load

    settings = SettingsOptions(settings_file, overrides or ())
    found = keywords(
        load(data, competition, encoding, out=out), ids or (), model, settings=settings, out=out
    )
    if as_json:
        print_json(dict(zip(found["item"], found["keywords"], strict=True)))
    else:
        rows = ((item, title, " ".join(terms)) for item, title, terms in found.to_numpy())
        print_table(["item", "title", "keywords"], rows)


def _records(table: "pd.DataFrame") -> list[dict[str, Any]]:
    return with_none(table).to_dict("records")


def _print_frame(table: "pd.DataFrame", title: str = "") -> None:
    """A column with nothing in it, such as titles that nobody gave, is left out."""
    table = table.loc[:, (table.notna() & (table != "")).any()]
    print_table(list(table), [list(row.values()) for row in _records(table)], title)
