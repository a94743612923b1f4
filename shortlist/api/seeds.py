"""The runs of one recipe with several seeds."""

import pandas as pd

from shortlist.api.display import Displayable
from shortlist.api.results import Run


class Seeds(Displayable, list[Run]):
    """A list of runs, so it can be a side of `compare`, or the members of `blend`."""

    def summary(self) -> pd.DataFrame:
        """By track and model: the score with each seed, their mean and standard deviation.

        A backtest's score is its mean over the folds.
        """
        table = pd.DataFrame({f"seed {run.record.seed}": _scores(run) for run in self}, dtype=float)
        table.index = pd.MultiIndex.from_tuples(table.index, names=["track", "model"])
        return table.assign(mean=table.mean(axis=1), spread=table.std(axis=1))

    def _headline(self) -> str:
        scores = [
            f"{name} {self[0].track(name).metric_label} {row['mean']:.4f}"
            + (f" ± {row['spread']:.4f}" if len(self) > 1 else "")
            for (name, _), row in self._table().iterrows()
        ]
        return f"Runs {' '.join(run.id for run in self)}: {', '.join(scores) or 'no score'}"

    def _warnings(self) -> list[str]:
        return list(dict.fromkeys(line for run in self for line in run._warnings()))

    def _table(self) -> pd.DataFrame:
        table, tracks = self.summary(), self[0].record.tracks
        return table[table.index.isin([(name, track.model) for name, track in tracks.items()])]


def _scores(run: Run) -> dict[tuple[str, str], float]:
    return {
        (name, model): score
        for name, track in run.record.tracks.items()
        for model, score in (run.folds(name).mean() if track.folds else run.scores[name]).items()
    }
