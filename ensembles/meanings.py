"""A one-line description of each column of the training table."""

import inspect
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from shortlist.competition.requests import Requests
from shortlist.ensembles.ensemble import Ensemble, joined_columns
from shortlist.ensembles.pool import DEMAND, RELATIVE, VOTES
from shortlist.features.feature import Feature
from shortlist.features.views import MEANINGS as VIEWS
from shortlist.models.generator import Generator

POOL_COLUMNS = {
    DEMAND: "the log of the share of users who are expected to take the item",
    VOTES: "the item's places in all the sources' lists, fused into one number",
}
ONLY_IN_TRAINING = "blank here: only a training fold's history gave this column, such as a match"
AGAINST_THE_BEST = ", against that of the user's best candidate"


def meanings_of(ensemble: Ensemble, requests: Requests) -> dict[str, str]:
    """By column of the table of `requests`; "" for a column that nothing describes."""
    pool = ensemble.pool
    candidates = pool.gather(requests.take(np.arange(1)))
    sources: dict[str, Any] = {
        column: POOL_COLUMNS.get(column) or _of_source(column, pool.sources)
        for column in pool.columns(candidates)
    }
    families: dict[str, Any] = {
        family.name: {name: _of_family(name, family) for name in family.columns(candidates.pairs)}
        for family in ensemble.features
    }
    lines = {column: str(line) for column, line in joined_columns(sources, families).items()}
    learned = (name for ranker in ensemble.rankers.values() for name in ranker.names)
    return lines | {name: ONLY_IN_TRAINING for name in learned if name not in lines}


def first_paragraph(docstring: str | None) -> str:
    """As one line, without its full stop."""
    return " ".join(inspect.cleandoc(docstring or "").split("\n\n")[0].split()).removesuffix(".")


def _of_source(column: str, sources: Sequence[Generator]) -> str:
    owners = [source for source in sources if f"{column}_".startswith(f"{source.name}_")]
    source = max(owners, key=lambda owner: len(owner.name))
    score, aspect = f"the {source.name} score", column[len(source.name) + 1 :]
    if not aspect:
        about = _description(source)
        return f"{score}. {about}" if about else score
    if aspect == "relative":
        return score + AGAINST_THE_BEST
    bases = [*source.meanings.items(), *VIEWS.items()]
    basis = next((line for pattern, line in bases if fnmatchcase(aspect, pattern)), None)
    return f"{score} from {basis}" + AGAINST_THE_BEST * (aspect in RELATIVE) if basis else ""


def _of_family(column: str, family: Feature) -> str:
    if (line := family.meaning(column)) or family.meanings:
        return line
    return _description(family) or f"a column of your {family.name!r}, which has no docstring"


def _description(model: Generator | Feature) -> str:
    """A built-in model is described at the top of its file, and a user's in its own docstring."""
    kind = type(model)
    built_in = kind.__module__.startswith(("shortlist.models.", "shortlist.features."))
    return first_paragraph((inspect.getmodule(kind) if built_in else kind).__doc__)
