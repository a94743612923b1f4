"""Put the page together."""

import logging
from collections.abc import Collection, Sequence

import numpy as np
from jinja2 import Environment, PackageLoader

from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.competition.options import dotted
from shortlist.competition.reading.ids import among
from shortlist.competition.table import TEST_EVENTS
from shortlist.competition.track import Track
from shortlist.execution.printable import without_controls
from shortlist.runs.comparing.columns import By, find_columns
from shortlist.runs.differences import as_text
from shortlist.runs.leaderboard import rank_runs
from shortlist.runs.predictions import as_predictions, competition_for
from shortlist.runs.report.section import build_section
from shortlist.store.folder import Run
from shortlist.store.record import caveat_lines, leak_warning

logger = logging.getLogger("shortlist")


def render_report(
    run: Run, history: Sequence[Run] = (), competition: Competition | None = None, by: By = None
) -> str:
    """The page of `run`, set against the other runs in `history`.

    Without `competition`, the data is loaded from where the run found it. A run outlives its
    data, so if that fails, the page shows what the record holds.
    """
    record = run.record
    try:
        competition = competition_for([as_predictions(run)], competition)
    except InputError as error:
        if by is not None:
            raise
        logger.warning("leaving out what needs the data: %s", error)
    if competition and by is not None:
        _require_columns(by, run, competition)
    others = [other for other in history if other.id != run.id]
    peers = {
        board.track: board.runs
        for board in rank_runs([*others, run])
        if any(ranked.id == run.id for ranked in board.runs)
    }
    loader = PackageLoader("shortlist.runs.report", "")
    environment = Environment(loader=loader, autoescape=True)
    page = environment.get_template("page.html").render(
        run=run,
        record=record,
        note=run.note,
        leak_warning=leak_warning,
        caveat_lines=caveat_lines,
        facts=competition and key_facts(competition, record.tracks),
        sections=[build_section(run, name, peers[name], competition, by) for name in record.tracks],
        details={
            "Settings": {key: as_text(value) for key, value in dotted(record.settings).items()},
            "Seconds": {step: f"{seconds:.1f}" for step, seconds in record.seconds.items()},
            "Versions": record.versions,
        },
    )
    return without_controls(page)


def _require_columns(by: By, run: Run, competition: Competition) -> None:
    """Refuse a column that doesn't exist. One that only doesn't suit a track becomes a note."""
    if not (scored := [name for name, track in run.record.tracks.items() if track.score]):
        raise InputError(f"run {run.id} has no validation score to cut into segments.")
    find_columns(by, competition.folds(competition.track(scored[0])).require_validation())


def key_facts(competition: Competition, tracks: Collection[str]) -> dict[str, str]:
    """A fact that isn't the same for all the `tracks` is given for each."""
    own = {n: _facts(competition, t) for n, t in competition.tracks.items() if n in tracks}
    facts = {}
    for fact in dict.fromkeys(fact for found in own.values() for fact in found):
        values = {name: found[fact] for name, found in own.items() if fact in found}
        if len(values) == len(own) and len({*values.values()}) == 1:
            facts[fact] = next(iter(values.values()))
        else:
            facts |= {f"{fact} ({name})": value for name, value in values.items()}
    return facts


def _facts(competition: Competition, track: Track) -> dict[str, str]:
    holdout = competition.holdout(track)
    history = holdout.history
    lengths = np.diff(history.bought.indptr)[history.seen]
    is_of_sessions = competition.tables.get(TEST_EVENTS) is not None
    facts = {
        "Sessions" if is_of_sessions else "Users with a history": f"{len(lengths):,}",
        "Items": f"{len(history.items):,}",
        "Events": f"{len(history.events):,}",
        "Median history": f"{np.median(lengths):g}",
    }
    if (fold := holdout.nth_cut(0)) and (labels := holdout.scored(history, fold.hidden)).any():
        known = among(fold.item_ids, fold.history.items.ids[fold.history.sold])
        new = ~known[fold.hidden.item[labels]]
        facts["New items"] = f"{new.mean():.0%} of validation events"
    facts["Validation"] = competition.folds(track).name("validation")
    facts["Test"] = competition.folds(track).name("test")
    return facts
