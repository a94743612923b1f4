"""A run as Python sees it, and the runs in a folder."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

import pandas as pd

from shortlist.api.data import Competition, File, adopted
from shortlist.api.display import DetailedFrame, Displayable, TextFrame
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.naming import as_ids, lists_frame
from shortlist.competition.spec import Split
from shortlist.competition.track import Track
from shortlist.competition.validation import VALIDATION_FOLD
from shortlist.outputs.registry import output_of
from shortlist.runs.comparing.columns import By, find_columns
from shortlist.runs.comparing.segments import score_segments
from shortlist.runs.leaderboard import Leaderboard, leaderboards
from shortlist.runs.misses import misses_table, sources_table
from shortlist.runs.outdated import require_current, validation_for
from shortlist.store import folder
from shortlist.store.frames import predictions_frame
from shortlist.store.record import caveat_lines, leak_warning
from shortlist.store.scores import read_scores, scores_beside
from shortlist.submissions.read import read_predictions

if TYPE_CHECKING:
    from shortlist.pipeline.recipe import Recipe  # which imports every model

RUN_COLUMNS = [
    *("track", "run", "model", "metric", "score", "low", "high", "mean", "spread"),
    *("tuned", "leaks", "public_score", "changes", "note"),
    *("seed", "seeds", "seeds_mean", "seeds_spread"),
]


@dataclass(frozen=True, repr=False, eq=False)
class Run(Displayable, folder.Run):
    """A stored run. It remembers what no file can: DataFrames, and the user's own code.

    A method's `track` may be left out if the run has only one.
    """

    made_from: Competition | None = None
    recipe: "Recipe | None" = None

    @classmethod
    def of(
        cls, stored: folder.Run, data: Competition | None = None, recipe: "Recipe | None" = None
    ) -> Self:
        return cls(stored.id, stored.path.absolute(), stored.record, stored.opened_in, data, recipe)

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        """A pickle holds what is stored, and neither the data nor the user's code."""
        return type(self), (self.id, self.path, self.record, self.opened_in)

    @property
    def out(self) -> Path:
        """The folder that holds the runs and the cache."""
        return self.path.parent.parent

    @property
    def own_out(self) -> Path:
        """The user's own output folder and cache, even if this run lies in a teammate's."""
        return self.opened_in or self.out

    def submission(self, track: str | None = None) -> Path:
        """The file to upload."""
        self._require_submission(track := self._name(track))
        return self._existing(super().submission(track))

    def _require_submission(self, track: str) -> None:
        if not self.track(track).submission:
            raise InputError(
                f"run {self.id} has no submission for {track}, as it was only validated. "
                "Make one with `run`, without `validate_only`."
            )

    def validation(self, track: str | None = None, fold: int = 0) -> Path:
        """The file of predictions for the validation fold, or for an earlier one of a backtest."""
        record = self.track(track := self._name(track))
        if record.score is None or not 0 <= fold < max(len(record.folds), 1):
            raise InputError(f"run {self.id} has no predictions for fold {fold} of {track}.")
        return self._existing(super().validation(track, fold))

    def predictions(
        self, track: str | None = None, split: Split = "test", fold: int | None = 0
    ) -> pd.DataFrame:
        """A row for each user and listed item, with its `rank` from 1 and its `score`.

        Under a metric of pairs, that is its probability. Under F1 a column `already_cut` keeps
        `score`, `submit` and `blend` from cutting the lists again by their scores.

        Validation's rows are those of one `fold`, as in `labels` and `history`. `fold=None` gives
        all that the run was scored on, with a column `validation_fold` if they are out-of-fold.
        """
        file, data, own = self._file(track, split, fold)
        return self._of_fold(predictions_frame(file, data, own, data.naming), own, split, fold)

    def candidates(
        self, track: str | None = None, split: Split = "test", fold: int | None = 0
    ) -> pd.DataFrame:
        """As `predictions`, for all the candidates whose scores the run keeps, well past k."""
        file, data, own = self._file(track, split, fold)
        if output_of(own).scores_every_pair:
            return self.predictions(track, split, fold)
        if not scores_beside(file).is_file():
            raise InputError(f"run {self.id} keeps no scores. `predictions` gives its lists.")
        parts = read_scores(scores_beside(file))
        frames = (lists_frame(kept, own, data.naming).assign(score=kept.scores) for kept in parts)
        return self._of_fold(pd.concat(frames, ignore_index=True), own, split, fold)

    def _of_fold(
        self, frame: pd.DataFrame, track: Track, split: Split, fold: int | None
    ) -> pd.DataFrame:
        if split == "test" or not self.track(track.name).out_of_fold:
            return frame
        data = self.competition()
        codes, rows = as_ids(pd.Index(frame[data.naming.row_column(track)]))
        folds = data.folds(track).fold_of(rows)[codes]
        if fold is None:
            return frame.assign(**{VALIDATION_FOLD: folds})
        if fold not in folds:
            raise InputError(f"run {self.id} has no predictions for fold {fold} of {track.name}.")
        return frame[folds == fold].reset_index(drop=True)

    def importance(self, track: str | None = None) -> pd.DataFrame:
        """Each feature's share of the rankers' gain, and what it is."""
        record = self.track(self._name(track))
        rows = [(name, gain, record.meanings.get(name)) for name, gain in record.importance.items()]
        return TextFrame(rows, columns=["feature", "importance", "meaning"]).set_index("feature")

    def misses(self, track: str | None = None) -> pd.DataFrame:
        """The validation fold's true items by kind, and the share that reached each stage."""
        return misses_table(self, self._name(track))

    def sources(self, track: str | None = None) -> pd.DataFrame:
        """The recall of each source and of the pool, and the score of a perfect ranker on them."""
        return sources_table(self, self._name(track))

    def segments(self, track: str | None = None, *, by: By = None) -> pd.DataFrame:
        """The validation score of each segment, with its 95% interval.

        `by` names columns to cut them by, or gives a Series by user or by item.
        """
        file, data = self.validation(track), self.competition()
        fold = validation_for([file], data, data.track(self._name(track)))
        require_current(file, data, fold)
        return score_segments(
            read_predictions(file, data, fold.track), fold, find_columns(by, fold)
        )

    def folds(self, track: str | None = None) -> pd.DataFrame:
        """Of a backtest, each model's score on each fold, the latest first."""
        if not (folds := self.track(self._name(track)).folds):
            raise InputError(f"run {self.id} is no backtest. Make one with `backtest`.")
        rows = [{model: score.value for model, score in fold.scores.items()} for fold in folds]
        return pd.DataFrame(rows, pd.Index([fold.name for fold in folds], name="fold"))

    def summary(self) -> pd.DataFrame:
        """Each model's validation score with its 95% interval, by track, the best first."""
        rows = [
            (name, model, score.value, score.low, score.high)
            for name, track in self.record.tracks.items()
            for model, score in track.ranked_scores.items()
        ]
        columns = ["track", "model", "score", "low", "high"]
        return pd.DataFrame(rows, columns=columns).set_index(["track", "model"])

    def competition(
        self, data: Path | None = None, file: str | None = None, encoding: str | None = None
    ) -> Competition:
        """The data that the run was made from."""
        if data or file or encoding:
            return adopted(super().competition(data, file, encoding))
        return self.made_from or self._reloaded

    @cached_property
    def _reloaded(self) -> Competition:
        if self.record.data is None:
            raise InputError(
                f"run {self.id} was made from DataFrames, not from a folder. Name its data "
                "with --data or, as in `open_run`, with `competition=`."
            )
        return adopted(super().competition())

    def _name(self, track: str | None) -> str:
        if track is None and len(self.record.tracks) != 1:
            raise InputError(f"name one of the run's tracks: {', '.join(self.record.tracks)}.")
        return next(iter(self.record.tracks)) if track is None else track

    def _file(
        self, track: str | None, split: Split, fold: int | None
    ) -> tuple[Path, Competition, Track]:
        require_split(split)
        name = self._name(track)
        if split == "test":
            self._require_submission(name)
            file = self._existing(self.predicted(name))
        else:  # Out-of-fold predictions share one file.
            file = self.validation(name, 0 if self.track(name).out_of_fold else fold or 0)
        return file, (data := self.competition()), data.track(name)

    def _existing(self, file: Path) -> Path:
        if not file.is_file():
            raise InputError(f"{file} has been moved or deleted. Make the run again.")
        return file

    def _headline(self) -> str:
        scores = (
            f"{name} {track.metric_label} {track.backtest or format(track.score.value, '.4f')}"
            if track.score
            else f"{name} without a score"
            for name, track in self.record.tracks.items()
        )
        kind = "Backtest" if self.record.kind == "backtest" else "Run"
        return f"{kind} {self.id}: {', '.join(scores)}"

    def _warnings(self) -> list[str]:
        leaks = sorted({name for track in self.record.tracks.values() for name in track.leaks})
        tracks = self.record.tracks.items()
        notes = [line for name, track in tracks for line in caveat_lines(track.caveats, name)]
        return [leak_warning(leaks), *notes] if leaks else notes

    def _table(self) -> pd.DataFrame:
        tracks = self.record.tracks
        if self.record.kind == "backtest":
            table = pd.concat({name: self.folds(name).T for name in tracks})
            table = table.assign(mean=table.mean(axis=1), spread=table.std(axis=1))
        else:
            table = self.summary()
        # Show an ensemble's rankers and blend only, as its sources would fill a screen.
        sources = {source for track in tracks.values() for source in track.recall}
        final = {track.model for track in tracks.values()}
        table = table[~table.index.get_level_values(1).isin(sources - final)]
        return table.droplevel(0) if len(tracks) == 1 else table


def open_run(
    name: File = "latest", *, out: File = "out", competition: Competition | None = None
) -> Run:
    """A stored run, by its id, the start of that, or its folder.

    One that was made from DataFrames needs its `competition` for whatever reads the data.
    """
    if isinstance(competition, str | PathLike):
        raise InputError(f"competition: give `load(DATA, {str(competition)!r})`, not just a name.")
    stored = folder.find_run(Path(out), str(name))
    if competition and not stored.is_for(competition):
        raise InputError(f"run {stored.id} was made from other data than this competition.")
    return Run.of(stored, competition)


def as_run(run: Run | File, out: File | None = None) -> Run:
    if not isinstance(run, Run | str | PathLike):
        raise InputError(f"a {type(run).__name__} is no run. Give a Run, or its id or folder.")
    return run if isinstance(run, Run) else open_run(run, out=out or "out")


def list_runs(
    out: File = "out", *, run: Run | None = None, track: str | None = None
) -> DetailedFrame[list[Leaderboard]]:
    """A row for each run and track, the best first. `mean` and `spread` are a backtest's.

    `seeds` counts the runs of its recipe, which are together, and ranked by `seeds_mean`.
    `run` and `track` narrow the list. `details` groups the runs that can be compared.
    """
    boards = leaderboards(Path(out), run, track)
    rows = [
        (
            *(board.track, run.id, run.model, board.metric_label, run.value, run.low, run.high),
            *((run.backtest.mean, run.backtest.spread) if run.backtest else (None, None)),
            *(run.tuned, ", ".join(run.leaks), run.public_score, " ".join(run.changes), run.note),
            run.seed,
            *((len(s.runs), s.mean, s.spread) if (s := run.seeds) else (1, run.value, None)),
        )
        for board in boards
        for run in board.runs
    ]
    numbers = "score", "low", "high", "mean", "spread", "public_score", "seeds_mean", "seeds_spread"
    table = pd.DataFrame(rows, columns=RUN_COLUMNS).astype(dict.fromkeys(numbers, float))
    return DetailedFrame.of(table, boards)


def require_split(split: str) -> None:
    if split not in (splits := ("test", "validation")):
        raise InputError(f"there is no split {split!r}. {suggest(str(split), splits)}")
