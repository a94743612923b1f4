"""Every built-in holdout, and which of them a competition has."""

from collections.abc import Mapping
from typing import Any

from shortlist.competition.errors import InputError, suggest
from shortlist.competition.holdouts.given_splits import GivenSplits
from shortlist.competition.holdouts.holdout import Holdout
from shortlist.competition.holdouts.labelled_rows import LabelledRows
from shortlist.competition.holdouts.last_step import LastStep
from shortlist.competition.holdouts.one_item import OneItem
from shortlist.competition.holdouts.random_share import RandomShare
from shortlist.competition.holdouts.sessions import Sessions
from shortlist.competition.holdouts.time_windows import TimeWindows
from shortlist.competition.spec import HoldoutSpec, Spec
from shortlist.competition.table_specs import require

# By `take` in [holdout]. A new one is a file and a line here.
HOLDOUTS: dict[str, type[Holdout]] = {
    "last": LastStep,
    "random": RandomShare,
    "session": Sessions,
    "one": OneItem,
    "rows": LabelledRows,
}


def holdout_for(spec: Spec) -> type[Holdout]:
    if spec.holdout:
        return HOLDOUTS[spec.holdout.take]
    if spec.windows or spec.splits:
        return TimeWindows if spec.windows else GivenSplits
    raise InputError(f"{spec.name} doesn't say what is hidden. Add [windows] or [holdout].")


def parse_spec(values: Mapping[str, Any], source: str) -> Spec:
    """A competition file's keys, checked by themselves and then by their holdout."""
    spec = Spec.parse(values, source)
    try:
        if spec.holdout:
            _require_own_keys(spec.holdout)
        if spec.holdout or spec.windows or spec.splits:
            holdout_for(spec).check(spec)
    except ValueError as error:
        raise InputError(f"{source}: {error}") from None
    return spec


def _require_own_keys(table: HoldoutSpec) -> None:
    take = table.take
    require(take in HOLDOUTS, f"holdout.take: there is no {take!r}. {suggest(take, HOLDOUTS)}")
    for key in sorted(table.model_fields_set - {"take", "learn_from_test", *HOLDOUTS[take].keys}):
        owners = " or ".join(f'"{name}"' for name, kind in HOLDOUTS.items() if key in kind.keys)
        raise ValueError(f'holdout: `{key}` goes with take = {owners}, not with take = "{take}".')
