"""`stats`: a description of the data."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

from shortlist.cli.arguments import CompetitionFile, Data, Encoding, Json, Seed
from shortlist.cli.terminal import print_json

logger = logging.getLogger("shortlist")


def stats(
    data: Data,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    n: Annotated[int, Option("-n", min=1, max=1000, help="The length of each top list.")] = 10,
    plots: Annotated[
        Path | None, Option(file_okay=False, help="Also draw PNG plots into this folder.")
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Describe the data: sizes, gaps, best sellers, and what similarities can tell."""
    from shortlist.competition.load import load_competition
    from shortlist.explore.display import records
    from shortlist.explore.interactions import Interactions
    from shortlist.explore.stats.describe import describe

    loaded = load_competition(data, competition, encoding)
    pairs = Interactions.of(loaded)
    if plots:
        from shortlist.explore.stats.plots import write_plots

        for file in write_plots(loaded.log, pairs, plots):
            logger.info("drew %s", file)
    sections = describe(loaded, pairs, n=n, seed=seed)
    if as_json:
        print_json({section.key: records(section.table) for section in sections})
    else:
        for section in sections:
            section.show()
