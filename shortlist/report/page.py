"""Put the page together."""

import logging
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader

from shortlist.competition.errors import InputError
from shortlist.report.facts import key_facts
from shortlist.report.section import build_section
from shortlist.runs.folder import Run
from shortlist.runs.notes import read_note
from shortlist.runs.standings import flatten, rank_runs

logger = logging.getLogger("shortlist")


def render_report(run: Run, history: Sequence[Run], data: Path | None = None) -> str:
    """A run outlives its data, so without that the page shows what the record holds."""
    record = run.record
    try:
        competition = run.competition(data)
    except InputError as error:
        if data is not None:
            raise
        logger.warning("leaving out what needs the data: %s", error)
        competition = None
    others = [other for other in history if other.id != run.id]
    peers = {
        board.track: board.runs
        for board in rank_runs([*others, run])
        if board.fingerprint == record.fingerprint
    }
    loader = PackageLoader("shortlist.report", "")
    environment = Environment(loader=loader, autoescape=True)
    return environment.get_template("page.html").render(
        run=run,
        record=record,
        note=read_note(run),
        facts=competition and key_facts(competition),
        sections=[build_section(run, name, peers[name], competition) for name in record.tracks],
        details={
            "Settings": flatten(record.settings),
            "Seconds": {step: f"{seconds:.1f}" for step, seconds in record.seconds.items()},
            "Versions": record.versions,
        },
    )
