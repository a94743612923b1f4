"""`remake`: a stored run, made again."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from shortlist.api.data import Competition, DataOptions, File
from shortlist.api.display import Displayable, TextFrame
from shortlist.api.outside import gather
from shortlist.api.recipes import restored_recipe
from shortlist.api.results import Run, as_run
from shortlist.competition.errors import InputError
from shortlist.execution.memory import LESS_WORK, within_memory
from shortlist.execution.progress import showing_steps
from shortlist.runs.blending.run import make_blend
from shortlist.runs.remaking import Verdict, run_again


@dataclass(frozen=True, repr=False)
class Remade(Displayable, Verdict):
    """Whether the new `run` has the `same` files as the `first`, and what differs."""

    first: Run
    run: Run

    @property
    def verdict(self) -> str:
        outcome = "the same files, byte for byte" if self.same else "other files"
        return f"Run {self.first.id} was made again as {self.run.id}, with {outcome}"

    def _headline(self) -> str:
        return self.verdict

    def _warnings(self) -> list[str]:
        return [] if self.same else [*self.files, *self.scores, *self.causes]

    def _table(self) -> pd.DataFrame:
        return TextFrame({"changed since": self.causes if self.same else []})


@showing_steps()
@within_memory(LESS_WORK)
def remake(
    run: Run | File = "latest",
    *,
    recipe: File | None = None,
    competition: Competition | DataOptions | None = None,
    out: File | None = None,
) -> Remade:
    """Make a run again without the cache, as a new run, and tell whether its files are the same.

    Its copy of a recipe file is run only if `recipe` names it.
    """
    first = as_run(run, out)
    if not isinstance(data := competition, Competition):
        data = replace(first, opened_in=None).competition(*(data or DataOptions()))  # no cache
    folder, note = Path(out or first.own_out), f"remake of {first.id}"
    if first.record.kind == "blend":
        again = _blend_again(first, data, folder, note)
    else:
        whole = restored_recipe(first, data, recipe)
        again = Run.of(run_again(first, data, whole, folder, note), data, whole)
    return Remade(**vars(Verdict.of(first, again)), first=first, run=again)


def _blend_again(first: Run, data: Competition, out: Path, note: str) -> Run:
    """From its members' files as they stand. Runs that have moved are looked for beside it."""
    record, members = first.record, list[str]()
    names = record.settings["members"]
    for name, place in zip(names, record.members or names, strict=True):
        if place is None:
            raise InputError(f"run {first.id} holds {name!r}, a table that only Python had.")
        members.append(name if (first.path.parent / name / "run.json").is_file() else place)
    track = next(iter(record.tracks)) if len(record.tracks) == 1 else None
    found, _, track = gather(members, "test", data, track, first.out)
    weights = record.settings["weights"]
    return Run.of(make_blend(found, data, out, weights, track, record.seed, note), data)
