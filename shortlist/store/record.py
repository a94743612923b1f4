"""`run.json`: what was run, on what, and how it scored. docs/runs.md describes the format.

Reading a record imports neither NumPy nor pandas, which would take longer than all of `runs`.
"""

from dataclasses import dataclass
from datetime import datetime
from statistics import fmean, stdev
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import AliasChoices, BaseModel, Field

from shortlist.execution.provenance import source_fingerprint, versions
from shortlist.store.code import KeptCode, OwnPart, RecipeRecord

if TYPE_CHECKING:
    from shortlist.competition.arrays import Floats, Ints
    from shortlist.competition.competition import Competition
    from shortlist.competition.track import Track
    from shortlist.competition.validation import Validation

FORMAT = 1


class ModelScore(BaseModel):
    """A score in the track's metric, with a 95% interval over users."""

    # The first release had only one metric, and stored the score under its name.
    value: float = Field(validation_alias=AliasChoices("value", "map"))
    low: float
    high: float

    @classmethod
    def of(cls, per_user: "Floats", clusters: "Ints | None" = None) -> Self:
        from shortlist.store.intervals import interval

        low, high = interval(per_user, clusters)
        return cls(value=per_user.sum() / max(len(per_user), 1), low=low, high=high)


class FoldScore(BaseModel):
    """How the models scored on one fold of a backtest."""

    name: str  # such as "2011-10-14 to 2011-11-10", or "fold 2" without a calendar
    users: int
    scores: dict[str, ModelScore]  # by model


@dataclass(frozen=True)
class Backtest:
    """One model's scores over the folds."""

    folds: dict[str, float]  # by name, latest first
    mean: float
    spread: float | None  # their standard deviation; None for a single fold

    @classmethod
    def of(cls, folds: dict[str, float]) -> Self:
        values = list(folds.values())
        return cls(folds, fmean(values), stdev(values) if len(values) > 1 else None)

    def __str__(self) -> str:
        return f"{self.mean:.4f}" + ("" if self.spread is None else f" ± {self.spread:.4f}")


class SourceRecall(BaseModel):
    """How one source's candidates, or the whole pool's, cover the validation purchases."""

    recall: float  # the share of purchases proposed
    hit_rate: float  # the share of users with a purchase proposed
    candidates: float  # mean number for a user
    only: float | None = None  # the share of purchases that no other source proposed
    perfect: float | None = None  # the score of a perfect ranker on these candidates


class TrueItems(BaseModel):
    """How many of the validation fold's true items of one kind reached each stage."""

    true: int
    proposed: int | None = None  # by any source. None where there is no pool of the track's ids
    pooled: int | None = None
    listed: int


class Demand(BaseModel):
    """The share of a track's validation users who buy one item."""

    item: str
    forecast: float
    actual: float
    new: bool  # nobody had bought it before the window


class TrackRecord(BaseModel):
    k: int
    metric: str = "map"
    label: str | None = None  # the `metric_label`; older records have none
    lower_is_better: bool = False
    targets: dict[str, float] = Field(default_factory=dict)  # the weight of each kind of row
    min_candidates: int | None = None  # shorter lists were neither scored nor predicted
    kaggle: str | None = None
    model: str  # the one in `scores` whose predictions the files hold
    submission: bool  # whether <track>.csv was written
    written: str | None = None  # the file in `written/` that the competition file made of it
    tuned: bool = False  # validation labels chose the weights, so the score is cross-validated
    validation_users: int = 0
    out_of_fold: bool = False  # they are those of all the folds of a k-fold, and not of fold 0
    unserved_users: int = 0  # validation users who got popularity from a model run alone
    scores: dict[str, ModelScore] = Field(default_factory=dict)
    recall: dict[str, SourceRecall] = Field(default_factory=dict)  # by source, and "pool" for all
    true_items: dict[str, TrueItems] = Field(default_factory=dict)  # by kind, such as "repeat"
    weights: dict[str, dict[str, float]] = Field(default_factory=dict)  # audience, then member
    importance: dict[str, float] = Field(default_factory=dict)  # shares of the ranker's gain
    meanings: dict[str, str] = Field(default_factory=dict)  # what each of those features is
    demand: list[Demand] = Field(default_factory=list)  # the items most forecast or most bought
    # Of a backtest, latest first. The first is the validation fold, which `scores` describes.
    folds: list[FoldScore] = Field(default_factory=list)
    repeats: bool | None = None  # whether a list could hold what its user already had
    caveats: list[str] = Field(default_factory=list)  # how validation is unlike the test
    # What the trial on an inner fold chose: by setting, the names taken from it, or its value.
    dropped: dict[str, list[str]] = Field(default_factory=dict)
    sizes: dict[str, int | float] = Field(default_factory=dict)
    unused: list[str] = Field(default_factory=list)  # the generated columns that it dropped
    labels: str | None = None  # a hash of the rows scored, their labels, weights and candidates
    adjusted: bool = False  # matching the test changed more than which rows are scored
    leaks: list[str] = Field(default_factory=list)  # features that know the hidden events

    @classmethod
    def of(cls, track: "Track", **fields: Any) -> Self:
        """With what is known of the track filled in."""
        metric = track.metric
        return cls(
            k=metric.k,
            metric=metric.name,
            label=_label(metric.name, metric.k),
            lower_is_better=metric.lower_is_better,
            targets=metric.targets,
            min_candidates=track.spec.min_candidates,
            kaggle=track.spec.kaggle,
            **fields,
        )

    def scored_on(self, validation: "Validation") -> None:
        self.caveats, self.labels = validation.caveats, validation.fingerprint
        self.adjusted, self.out_of_fold = validation.adjusted, validation.number is None

    @property
    def metric_label(self) -> str:
        """Such as "NDCG@10". A user's own metric goes by its name."""
        return self.label or _label(self.metric, self.k)

    @property
    def verdicts(self) -> list[str]:
        """The changes that the inner-fold trial made to the recipe, as sentences."""
        dropped = " ".join(f"{key}-={','.join(names)}" for key, names in self.dropped.items())
        sizes = " ".join(f"{key}={value:g}" for key, value in self.sizes.items())
        lines = {"Dropped, as an inner fold had no use for them": dropped}
        lines["Generated columns dropped, which run.json lists"] = str(len(self.unused) or "")
        lines["Chosen on an inner fold"] = sizes
        return [f"{title}: {changes}" for title, changes in lines.items() if changes]

    @property
    def of_pairs(self) -> bool:
        from shortlist.competition.metrics.metric import PAIRS
        from shortlist.competition.metrics.registry import METRICS

        return self.metric in METRICS and METRICS[self.metric].output == PAIRS

    def gain(self, score: float) -> float:
        """The score, negated if lower is better."""
        return -score if self.lower_is_better else score

    @property
    def ranked_scores(self) -> dict[str, ModelScore]:
        """Each model's score, best first. The submitted model wins a tie."""
        order = sorted(
            self.scores, key=lambda m: (-self.gain(self.scores[m].value), m != self.model)
        )
        return {model: self.scores[model] for model in order}

    @property
    def score(self) -> ModelScore | None:
        """The submitted model's score, or None if there was no validation."""
        return self.scores.get(self.model)

    @property
    def backtest(self) -> Backtest | None:
        """The submitted model's score on each fold, or None if this is no backtest."""
        values = {
            fold.name: fold.scores[self.model].value
            for fold in self.folds
            if self.model in fold.scores
        }
        return Backtest.of(values) if values else None


class RunRecord(BaseModel):
    format: int = FORMAT
    kind: Literal["track", "blend", "backtest"] = "track"
    started: datetime
    note: str = ""
    competition: str  # its name
    data: str | None  # the absolute --data path; None for DataFrames
    competition_file: str | None = None  # --competition: a preset's name or an absolute path
    encoding: str | None = None  # --encoding
    fingerprint: str  # of the loaded Competition
    seed: int
    settings: dict[str, Any]  # as set, so a `hardware.device` of `auto` doesn't name the device
    members: list[str | None] = Field(default_factory=list)  # of a blend, where each was
    recipe: RecipeRecord | None = None  # --recipe
    own: dict[str, OwnPart] = Field(default_factory=dict)  # by name
    versions: dict[str, str]
    source: str | None = None  # a hash of Shortlist's own code
    seconds: dict[str, float]  # by step, and "total"
    tracks: dict[str, TrackRecord]

    @classmethod
    def of(cls, competition: "Competition", code: KeptCode | None = None, **fields: Any) -> Self:
        """With what is known of the data, the code and the libraries filled in."""
        code = code or KeptCode()
        return cls(
            competition=competition.spec.name,
            data=competition.origin.data,
            competition_file=competition.origin.competition_file,
            encoding=competition.origin.encoding,
            fingerprint=competition.fingerprint,
            recipe=code.recipe,
            own=dict(code.parts),
            versions=code.versions() | versions(),
            source=source_fingerprint(),
            **fields,
        )

    def __getitem__(self, key: str) -> Any:
        """As `run.json` holds it."""
        return self.model_dump(mode="json", include={key})[key]

    def __contains__(self, key: str) -> bool:
        return key in type(self).model_fields

    @property
    def scores(self) -> dict[str, dict[str, float]]:
        """{track: {model: score in the track's metric}}"""
        return {
            name: {model: score.value for model, score in track.scores.items()}
            for name, track in self.tracks.items()
        }


def _label(metric: str, k: int) -> str:
    from shortlist.competition.metrics.registry import METRICS

    return METRICS[metric].label(k) if metric in METRICS else f"{metric}@{k}"


def leak_warning(features: list[str]) -> str:
    return (
        f"Leakage: {', '.join(map(repr, features))} knows the hidden events, so the score "
        "is too high. Compute it from the fold's history alone."
    )


def caveat_lines(caveats: list[str], track: str | None = None) -> list[str]:
    return [f"Note{f' on {track}' if track else ''}: {caveat}." for caveat in caveats]
