"""Put the page together."""

import logging
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader

from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.competition.options import dotted
from shortlist.runs.changes import as_text
from shortlist.runs.entries import as_entry, competition_for
from shortlist.runs.report.facts import key_facts
from shortlist.runs.report.section import build_section
from shortlist.runs.standings import rank_runs
from shortlist.store.folder import Run
from shortlist.store.notes import read_note
from shortlist.store.record import leak_warning

logger = logging.getLogger("shortlist")


def render_report(
    run: Run, history: Sequence[Run] = (), competition: Competition | None = None
) -> str:
    """The page of `run`, set against the other runs in `history`.

    Without `competition`, the data is loaded from where the run found it. A run outlives its
    data, so if that fails, the page shows what the record holds.
    """
    record = run.record
    try:
        competition = competition_for([as_entry(run)], competition)
    except InputError as error:
        logger.warning("leaving out what needs the data: %s", error)
    others = [other for other in history if other.id != run.id]
    peers = {
        board.track: board.runs
        for board in rank_runs([*others, run])
        if any(standing.id == run.id for standing in board.runs)
    }
    loader = PackageLoader("shortlist.runs.report", "")
    environment = Environment(loader=loader, autoescape=True)
    return environment.get_template("page.html").render(
        run=run,
        record=record,
        note=read_note(run),
        leak_warning=leak_warning,
        facts=competition and key_facts(competition),
        sections=[build_section(run, name, peers[name], competition) for name in record.tracks],
        details={
            "Settings": {key: as_text(value) for key, value in dotted(record.settings).items()},
            "Seconds": {step: f"{seconds:.1f}" for step, seconds in record.seconds.items()},
            "Versions": record.versions,
        },
    )
