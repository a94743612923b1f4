"""`run.json`: what was run, on what, and how it scored. docs/runs.md describes the format."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from shortlist.competition.arrays import Floats
from shortlist.competition.competition import Competition
from shortlist.intervals import interval
from shortlist.provenance import versions

FORMAT = 1
POOL = "pool"  # in `recall`, all the sources together


class ModelScore(BaseModel):
    map: float
    low: float  # a 95% interval over users
    high: float

    @classmethod
    def of(cls, per_user: Floats, seed: int = 0) -> Self:
        low, high = interval(per_user, seed)
        return cls(map=per_user.sum() / max(len(per_user), 1), low=low, high=high)


class Recall(BaseModel):
    """How one source's candidates, or the whole pool's, cover the validation purchases."""

    recall: float  # the share of purchases proposed
    hit_rate: float  # the share of users with a purchase proposed
    candidates: float  # mean number for a user


class Demand(BaseModel):
    """The share of a track's validation users who buy one item."""

    item: str
    forecast: float
    actual: float
    new: bool  # nobody had bought it before the window


class TrackRecord(BaseModel):
    k: int
    metric: str = "map"
    kaggle: str | None = None
    model: str  # the one in `scores` whose predictions the files hold
    submission: bool  # whether <track>.csv was written
    tuned: bool = False  # validation labels chose the weights, so the score is cross-validated
    validation_users: int = 0
    unserved_users: int = 0  # validation users who got popularity from a model run alone
    scores: dict[str, ModelScore] = Field(default_factory=dict)
    recall: dict[str, Recall] = Field(default_factory=dict)  # by source, and POOL
    weights: dict[str, dict[str, float]] = Field(default_factory=dict)  # audience, then member
    importance: dict[str, float] = Field(default_factory=dict)  # shares of the ranker's gain
    demand: list[Demand] = Field(default_factory=list)  # the items most forecast or most bought

    @property
    def score(self) -> ModelScore | None:
        """That of the predictions in the files, or None if there was no validation."""
        return self.scores.get(self.model)


class RunRecord(BaseModel):
    format: int = FORMAT
    kind: Literal["track", "blend"] = "track"
    started: datetime
    note: str = ""
    competition: str  # its name
    data: str | None  # the absolute --data path; None for DataFrames
    competition_file: str | None = None  # --competition: a preset's name or an absolute path
    fingerprint: str  # of the loaded Competition
    seed: int
    settings: dict[str, Any]
    versions: dict[str, str]
    seconds: dict[str, float]  # by step, and "total"
    tracks: dict[str, TrackRecord]

    @classmethod
    def of(cls, competition: Competition, **fields: Any) -> Self:
        """With what is known of the data and the libraries filled in."""
        return cls(
            competition=competition.spec.name,
            data=competition.origin.data,
            competition_file=competition.origin.competition_file,
            fingerprint=competition.fingerprint,
            versions=versions(),
            **fields,
        )

    @property
    def scores(self) -> dict[str, dict[str, float]]:
        """{track: {model: MAP}}"""
        return {
            name: {model: score.map for model, score in track.scores.items()}
            for name, track in self.tracks.items()
        }
