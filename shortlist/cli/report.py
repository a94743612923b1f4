from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from shortlist.cli.arguments import DEFAULT_OUT, Json, Out
from shortlist.cli.run_arguments import RunData
from shortlist.cli.terminal import print_json
from shortlist.competition.errors import InputError


def report(
    run: Annotated[str, Argument(help="The run to describe.")] = "latest",
    html: Annotated[Path | None, Option(help="Where to write, if not OUT/report.html.")] = None,
    data: RunData = None,
    out: Out = DEFAULT_OUT,
    as_json: Json = False,
) -> None:
    """Write a run's report as one HTML page that opens offline."""
    from shortlist.competition.atomic import atomic
    from shortlist.runs.entries import as_entry, named_competition
    from shortlist.runs.report.page import render_report
    from shortlist.store.folder import find_run, list_runs

    path = html or out / "report.html"
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--html is {path}, but must name a file that ends in .html.")
    found = find_run(out, run)
    loaded = named_competition([as_entry(found)], data, None, None) if data else None
    page = render_report(found, list_runs(out), loaded)
    with atomic(path) as file:
        file.write(page.encode(errors="replace"))
    if as_json:
        print_json({"id": found.id, "report": str(path)})
    else:
        print(path)
