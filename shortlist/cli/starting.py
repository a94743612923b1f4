"""The commands that lead to a first competition: `demo`, `fetch` and `init`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from shortlist.cli.arguments import DEFAULT_OUT, Data, Json, Out
from shortlist.cli.running import track
from shortlist.cli.terminal import print_json
from shortlist.execution.printable import one_line


def demo(out: Out = DEFAULT_OUT, as_json: Json = False) -> None:
    """Make a small synthetic competition in Hahow's layout, and run all of it."""
    from shortlist.api.starting import demo_data

    track(["all"], demo_data(out), out=out, note="demo on synthetic data", as_json=as_json)


def fetch(
    name: Annotated[
        str, Argument(metavar="SLUG|PRESET", help="A competition's slug on Kaggle, or a preset.")
    ],
    data: Annotated[Path, Option("--data", help="The folder to put the files in.")],
    as_json: Json = False,
) -> None:
    """Download a competition's files from Kaggle. No file is overwritten."""
    from shortlist.api import fetch

    fetched = fetch(name, data)
    step = "track all" if fetched.runnable else "init"
    command = f"shortlist {step} --data {shlex.quote(str(data))}"
    if as_json:
        print_json(
            {"kaggle": fetched.kaggle, "preset": fetched.preset, "files": fetched.files}
            | {"data": str(data), "next": command}
        )
    else:
        print(f"The files of {fetched.kaggle} are in {data}. Next, run:\n{command}")


def init(
    data: Data,
    to: Annotated[
        Path | None, Option(help="Write the draft to this new file: TOML, or .py to complete.")
    ] = None,
    metric: Annotated[str | None, Option(help="The metric that the rules name.")] = None,
    k: Annotated[int | None, Option("-k", help="The length of a list.")] = None,
    days: Annotated[int | None, Option(help="The length of the period that is scored.")] = None,
    answer: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE", help="Answer an open question. May be repeated."),
    ] = None,
) -> None:
    """Look at a folder or zip, and draft its competition file."""
    from shortlist.api import init

    if bare := [one for one in answer or [] if "=" not in one]:
        raise BadParameter(f"{bare[0]!r} isn't KEY=VALUE.", param_hint="--answer")
    answers = {key.strip(): value.strip() for key, value in (a.split("=", 1) for a in answer or [])}
    drafted = init(data, to, metric=metric, k=k, days=days, answers=answers)
    command = ["shortlist", "track", "all", "--data", str(data)]
    if drafted.preset:
        _say(
            f"The preset {drafted.preset} covers these files, "
            "so they need no competition file. Run:"
        )
        _say(f"  {shlex.join(command)}")
        return
    if drafted.users_file:
        _say(f"No file says whom to predict for, so {drafted.users_file} now lists every user.")
    for note in drafted.to_complete:
        _say(note)
    if drafted.to_complete:
        _say(f"Wrote {drafted.file}, which reads each table with pandas. Complete it.")
    else:
        _say(f"Wrote {drafted.file}. Its comments give the reason for each key.")
    for part, reason in drafted.left_out.items():
        _say(f"Left out {part}: {reason}")
    if drafted.to_check:
        _say("Check these against the competition's rules:")
    for line in drafted.to_check:
        _say(f"  {line}")
    for key, (question, *choices) in drafted.questions.items():
        _say(f"Open question, {key}: {question}")
        for choice in choices:
            _say(choice)
    if drafted.questions:
        _say("Answer in the file, or run `init` again with the same options and:")
        _say("  " + " ".join(f"--answer {key}=CHOICE" for key in drafted.questions))
    if not drafted.in_the_folder:
        command += ["--competition", str(drafted.file)]
    _say("Then run:")
    _say(f"  {shlex.join(command)}")


def _say(line: str) -> None:
    print(one_line(line))
