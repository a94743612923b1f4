"""What users' profiles and items' publish dates add to the validation score.

python -m benchmarks.originals --data DIR

Run it on a folder in Hahow's layout that has them. A cell is the change in MAP when they are
blanked, with a 95% paired interval over users.
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer

import shortlist
from benchmarks.script import difference, run_script
from shortlist.cli.terminal import print_table
from shortlist.competition.arrays import Floats
from shortlist.competition.competition import Competition
from shortlist.competition.entities import Category
from shortlist.execution.progress import quietly
from shortlist.outputs.registry import output_of
from shortlist.submissions.read import read_predictions


def without_profiles(competition: Competition) -> Competition:
    """Only those of the users with no purchase in train, who have nothing else to go on."""
    users = competition.users
    seen = users.ids.isin(competition.log.user.categories)[:, None].astype(np.float32)
    categories = {}
    for name, category in users.categories.items():
        members = category.members.multiply(seen).tocsr()
        members.eliminate_zeros()
        categories[name] = Category(category.values, members)
    return replace(competition, users=replace(users, categories=categories))


def without_publish_dates(competition: Competition) -> Competition:
    items = competition.items
    dates = items.dates | {"published": np.full(len(items), np.nan)}
    return replace(competition, items=replace(items, dates=dates))


def precisions(competition: Competition, out: str) -> dict[str, Floats]:
    run = shortlist.run(competition, out=out, validate_only=True)
    return {
        name: output_of(track)
        .score(read_predictions(run.validation(name)), track.validation)
        .per_user
        for name, track in competition.tracks.items()
        if track.validation
    }


def main(data: Annotated[Path, typer.Option(help="A folder in Hahow's layout.")]) -> None:
    """Score the data as it is, then with unseen users' profiles or the publish dates blanked."""
    competition = shortlist.load(data)
    with TemporaryDirectory() as out, quietly():
        whole = precisions(competition, out)
        rows = [["as it is", *(f"{values.mean():.4f}" for values in whole.values())]]
        for blank in (without_profiles, without_publish_dates):
            rest = precisions(blank(competition), out)
            cells = (difference(whole[name], rest[name]) for name in whole)
            rows.append([blank.__name__.replace("_", " "), *cells])
    print_table(["data", *whole], rows)


if __name__ == "__main__":
    run_script(main)
