"""`write_report`: a run as one page."""

from pathlib import Path

from shortlist.api.data import Competition, DataOptions, File
from shortlist.api.outside import data_of
from shortlist.api.results import Run, as_run
from shortlist.competition.atomic import atomic
from shortlist.competition.errors import InputError
from shortlist.execution.memory import within_memory
from shortlist.runs.comparing.columns import By
from shortlist.runs.predictions import as_predictions
from shortlist.runs.report.page import render_report
from shortlist.store.folder import list_runs


@within_memory()
def write_report(
    run: Run | File = "latest",
    html: File | None = None,
    *,
    by: By = None,
    competition: Competition | DataOptions | None = None,
) -> Path:
    """Write a run's report as one page that opens offline; by default to `out/report.html`.

    `by` adds the segments of some columns, as in `Run.segments`.
    """
    run = as_run(run)
    path = run.own_out / "report.html" if html is None else Path(html)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report can't go to {path}: name a file that ends in .html.")
    data = None if competition is None else data_of([as_predictions(run)], competition)
    page = render_report(run, list_runs(run.out), data, by)
    with atomic(path) as file:
        file.write(page.encode(errors="replace"))
    return path
