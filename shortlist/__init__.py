"""Shortlist: from a Kaggle recommendation competition's folder to upload-ready CSVs.

The names of the Python API are in `shortlist.api`, and are imported from there on first use so
that the command line starts quickly.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from shortlist.execution.provenance import SOURCE_FOLDERS

if TYPE_CHECKING:
    from shortlist.api import *  # noqa: F403

__all__ = [  # noqa: F405
    "Competition",
    "DenseScores",
    "Drafted",
    "Examples",
    "Feature",
    "Fetched",
    "Fold",
    "Generator",
    "History",
    "Hits",
    "Holdout",
    "InputError",
    "Metric",
    "Options",
    "Outside",
    "Ranker",
    "Remade",
    "Run",
    "Scored",
    "Seeds",
    "SparseScores",
    "TrainingTable",
    "Tuned",
    "Upload",
    "ablate",
    "alike",
    "backtest",
    "blend",
    "check",
    "compare",
    "explain",
    "fetch",
    "from_frames",
    "init",
    "keywords",
    "list_runs",
    "load",
    "open_run",
    "rate",
    "remake",
    "run",
    "score",
    "screen",
    "similar",
    "stats",
    "submit",
    "training_table",
    "tune",
    "upload",
    "why_not",
    "write_report",
]

# OpenMP's threads spin while they wait, so on busy cores LightGBM can be fifty times slower.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

__path__ = [str(folder) for folder in SOURCE_FOLDERS]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module("shortlist.api"), name)
    raise AttributeError(f"module 'shortlist' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
