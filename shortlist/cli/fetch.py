"""`fetch`: from a competition on Kaggle to a folder that `--data` takes."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from shortlist.cli.arguments import Json
from shortlist.cli.terminal import print_json


def fetch(
    name: Annotated[
        str, Argument(metavar="SLUG|PRESET", help="A competition's slug on Kaggle, or a preset.")
    ],
    data: Annotated[Path, Option("--data", help="The folder to put the files in.")],
    as_json: Json = False,
) -> None:
    """Download a competition's files from Kaggle. No file is overwritten."""
    from shortlist.api.fetching import fetch_competition
    from shortlist.competition.load import COMPETITION_FILE

    fetched = fetch_competition(name, data)
    runnable = fetched.preset or (data / COMPETITION_FILE).is_file()
    step = "track all" if runnable else "init"
    command = f"shortlist {step} --data {shlex.quote(str(data))}"
    if as_json:
        print_json(asdict(fetched) | {"data": str(data), "next": command})
    else:
        print(f"The files of {fetched.kaggle} are in {data}. Next, run:\n{command}")
