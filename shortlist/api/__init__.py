"""The Python API. docs/python.md describes it, and `shortlist` exports its names.

Each command calls one of these functions. The other names here are parts of them or their results.
A name's module is imported on first use, so that a command loads only what it needs.
"""

# `shortlist.__all__` lists which of these are public.
# ruff: noqa: F401
# mypy: implicit-reexport

import ast
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shortlist.api.ablating import ablate
    from shortlist.api.choosing import alike, blend, compare
    from shortlist.api.data import Competition, DataOptions, from_frames, load
    from shortlist.api.explaining import explain, why_not
    from shortlist.api.exploring import rate, similar, stats
    from shortlist.api.fetching import Fetched, fetch
    from shortlist.api.item_keywords import keywords
    from shortlist.api.outside import Outside
    from shortlist.api.predictions import Scored, check, score, submit
    from shortlist.api.remaking import Remade, remake
    from shortlist.api.reporting import write_report
    from shortlist.api.rerunning import StoredRun, run_from_files
    from shortlist.api.results import Run, list_runs, open_run
    from shortlist.api.running import Tuned, backtest, run, tune
    from shortlist.api.screening import screen
    from shortlist.api.seeds import Seeds
    from shortlist.api.starting import Drafted, init
    from shortlist.api.tables import TrainingTable, training_table
    from shortlist.api.uploading import upload
    from shortlist.competition.errors import InputError
    from shortlist.competition.fold import Fold
    from shortlist.competition.history import History
    from shortlist.competition.holdouts.holdout import Holdout
    from shortlist.competition.metrics.metric import Hits, Metric
    from shortlist.competition.options import Options
    from shortlist.ensembles.examples import Examples
    from shortlist.ensembles.rankers.ranker import Ranker
    from shortlist.features.feature import Feature
    from shortlist.models.generator import Generator
    from shortlist.models.scores import DenseScores, SparseScores
    from shortlist.pipeline.settings_files import SettingsOptions
    from shortlist.runs.comparing.comparison import Comparison
    from shortlist.runs.comparing.luck import Difference
    from shortlist.runs.explanation import Explanation
    from shortlist.runs.leaderboard import Leaderboard, RankedRun, leaderboards
    from shortlist.runs.tracing import Suggestion
    from shortlist.store.folder import find_run
    from shortlist.store.record import Backtest, caveat_lines, leak_warning
    from shortlist.store.uploads import Upload
else:
    # The imports above are the one list of names, for type checkers and for this.
    _MODULES = {
        alias.name: statement.module
        for block in ast.parse(Path(__file__).read_bytes()).body
        if isinstance(block, ast.If)
        for statement in block.body
        for alias in statement.names
    }

    def __getattr__(name):
        if name in _MODULES:
            return getattr(import_module(_MODULES[name]), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
