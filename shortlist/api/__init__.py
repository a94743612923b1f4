"""The Python API. docs/python.md describes it, and `shortlist` exports its names."""

# `shortlist.__all__` lists what is imported here.
# ruff: noqa: F401
# mypy: implicit-reexport

from shortlist.api.choosing import blend, compare, explain, write_report
from shortlist.api.data import Competition, from_frames, load
from shortlist.api.outside import Outside
from shortlist.api.predictions import check, score, submit
from shortlist.api.results import Run, list_runs, open_run
from shortlist.api.running import backtest, run
from shortlist.api.tables import TrainingTable, training_table
from shortlist.api.tuning import Tuned, tune
from shortlist.competition.errors import InputError
from shortlist.competition.history import History
from shortlist.competition.holdouts.holdout import Fold, Holdout
from shortlist.competition.metrics.metric import Hits, Metric
from shortlist.competition.options import Options
from shortlist.ensembles.examples import Examples
from shortlist.ensembles.rankers.ranker import Ranker
from shortlist.features.feature import Feature
from shortlist.models.generator import Generator
from shortlist.models.scores import DenseScores, SparseScores
