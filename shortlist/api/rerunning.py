"""`track` and `backtest` as commands, which know all their inputs before they read any.

If nothing has changed since an earlier run, its folder is copied, and neither pandas nor a model is
imported. Otherwise the competition that the run has read and cut is kept for later commands.
"""

import logging
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from shortlist.competition.atomic import copy_file
from shortlist.competition.inputs import depend_on, watching_inputs
from shortlist.execution.cache import Cache
from shortlist.store.data import keep_competition, source_key
from shortlist.store.draft import copy_run
from shortlist.store.folder import Run, open_run

if TYPE_CHECKING:
    from shortlist.api.seeds import Seeds

STAGE = "runs"
StoredRun: TypeAlias = Run  # as a folder holds it, without the tables of `shortlist.Run`


def run_from_files(
    verb: str,
    data: Path,
    file: str | None,
    encoding: str | None,
    *,
    out: Path,
    note: str,
    **options: Any,
) -> "Run | Seeds":
    """As `load` and then `run` or `backtest`, whichever `verb` names."""
    cache, started = Cache(out / "cache"), time.monotonic()
    key = verb, source_key(data, file, encoding), repr(options), str(Path.cwd()), str(out.resolve())
    if earlier := cache.recall(STAGE, key):
        folder, names = earlier
        run = copy_run(open_run(folder), names, out, note, started)
        if to := options.get("to"):
            copy_file(run.submission(*run.record.tracks), to)
        return run

    from shortlist.api import running
    from shortlist.api.data import load

    with watching_inputs() as inputs:
        with watching_inputs() as data_inputs:
            competition = load(data, file, encoding, out=out)
        is_new = not competition.has_folds
        made = getattr(running, verb)(competition, out=out, note=note, **options)
        for found in inputs, data_inputs:  # `out` may lie in the data's folder.
            found.ignore(out / "runs", out / "cache")
        if is_new and not options["recipe"]:  # whose code may have changed it in place
            keep_competition(cache, competition, data_inputs)
        if isinstance(made, Run) and not options["scheduler"]:
            files = [path for path in made.path.rglob("*") if path.is_file()]
            for path in files:
                depend_on(path)
            # What is logged once the work has begun is its progress, unless it is a warning.
            begun = made.record.started.timestamp()
            inputs.messages = [
                one for one in inputs.messages if one.time <= begun or one.level >= logging.WARNING
            ]
            cache.keep(STAGE, key, inputs, (made.path, [f.relative_to(made.path) for f in files]))
    return made
