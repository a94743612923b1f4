"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from shortlist.cli.streams import require_utf8

Data = Annotated[Path, Option("--data", help="The competition's folder or zip.")]
CompetitionFile = Annotated[
    str | None, Option("--competition", help="A competition file or the name of a preset.")
]
Encoding = Annotated[
    str | None,
    Option("--encoding", help="The files' encoding, if not UTF-8: NAME, or FILE=NAME,FILE=NAME."),
]
Out = Annotated[Path, Option("--out", help="The folder that holds the runs and the cache.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, Option("--seed", min=0, max=2**31 - 1, help="Seeds every random choice.")]
SettingsFile = Annotated[Path | None, Option("--settings", help="A TOML file of settings.")]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", parser=require_utf8, help="One setting; may be repeated."),
]

DEFAULT_OUT = Path("out")
