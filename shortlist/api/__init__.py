"""The Python API. docs/python.md describes it, and `shortlist` exports its names."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.competition.load import competition_from_frames, load_competition
from shortlist.competition.metrics.registry import choose_metric
from shortlist.competition.metrics.scoring import score_lists
from shortlist.competition.options import Options
from shortlist.efforts import Effort
from shortlist.ensembles.ensemble import BLEND, RANKER
from shortlist.features.families import FAMILIES
from shortlist.features.feature import Feature
from shortlist.models.generator import Generator
from shortlist.models.registry import GENERATORS
from shortlist.models.scores import DenseScores, SparseScores
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.track import run_tracks
from shortlist.runs.folder import Run
from shortlist.settings import OwnCode, Settings, parse_settings
from shortlist.submissions.read import read_pair, warn_if_unrelated

__all__ = [
    "DenseScores",
    "Feature",
    "Generator",
    "InputError",
    "Options",
    "SparseScores",
    "from_frames",
    "load",
    "run",
    "score",
]

File: TypeAlias = str | PathLike[str]
Lists: TypeAlias = File | Mapping[Any, Iterable[Any]]


def load(data: File, competition: File | None = None, encoding: str | None = None) -> Competition:
    """A competition from its folder or zip. `competition` is a file or a preset's name."""
    return load_competition(Path(data), None if competition is None else str(competition), encoding)


def from_frames(spec: Mapping[str, Any], frames: Mapping[str, pd.DataFrame]) -> Competition:
    """A competition from a competition file's keys, and a DataFrame for each file they name."""
    return competition_from_frames(spec, frames)


def run(
    competition: Competition,
    tracks: str | Sequence[str] = "all",
    *,
    out: File = "out",
    effort: Effort = "default",
    model: str | None = None,
    settings: Mapping[str, Any] | None = None,
    generators: Sequence[type[Generator]] = (),
    features: Sequence[type[Feature]] = (),
    seed: int = 0,
    validate_only: bool = False,
    note: str = "",
) -> Run:
    """Run tracks as the `track` command does. `generators` and `features` join the defaults."""
    if not isinstance(competition, Competition):
        raise InputError("`run` takes a competition. Make one with `load` or `from_frames`.")
    _require_new(generators, Generator, {*GENERATORS, *Settings.model_fields, RANKER, BLEND})
    _require_new(features, Feature, {*FAMILIES})
    own = OwnCode(generators, features)
    recipe = Recipe(
        parse_settings(settings or {}, "settings", competition.spec, effort, own), seed, model, own
    )
    names = [tracks] if isinstance(tracks, str) else tracks
    return run_tracks(competition, names, recipe, Path(out), validate_only=validate_only, note=note)


def score(
    prediction: Lists,
    truth: Lists,
    k: int | None = None,
    *,
    metric: str = "map",
    skip_empty: bool = False,
    encoding: str | None = None,
) -> float:
    """MAP@50 by default. Each side is a file, a table, or a mapping from a user to their ids."""
    chosen = choose_metric(metric, k)
    predicted, true = read_pair(prediction, truth, encoding=encoding)
    warn_if_unrelated("the prediction", predicted, "the truth", true)
    return score_lists(predicted, true, chosen, skip_empty).value


def _require_new(kinds: Sequence[Any], base: type, taken: set[str]) -> None:
    for kind in kinds:
        if not (isinstance(kind, type) and issubclass(kind, base) and hasattr(kind, "name")):
            raise InputError(f"{kind!r} must be a subclass of {base.__name__} that sets `name`.")
        if kind.name in taken or "." in kind.name:
            raise InputError(f"the name {kind.name!r} is taken or has a dot. Choose another.")
        taken.add(kind.name)
