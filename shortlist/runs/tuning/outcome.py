"""What a search found."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from shortlist.competition.metrics.metric import Metric


@dataclass(frozen=True)
class Outcome:
    metric: Metric
    scores: list[float]  # of each trial, those of earlier searches included; the start's first
    tried: list[dict[str, Any]]  # each trial's values
    best: dict[str, Any]  # the best trial's values; none if that is the start
    luck: float  # how much the best of so many trials could gain by luck alone
    # By dotted key, the settings of the best trial if it `improved`, or else of the start.
    settings: dict[str, Any]
    file: Path  # the same as TOML

    @property
    def start_score(self) -> float:
        return self.scores[0]

    @property
    def best_score(self) -> float:
        return max(self.scores, key=self.metric.gain)

    @property
    def _gain(self) -> float:
        return abs(self.best_score - self.start_score)

    @property
    def improved(self) -> bool:
        """Whether the best trial beats the start by more than luck."""
        return self._gain > self.luck

    @property
    def verdict(self) -> str:
        gain = self._gain
        sizes = f"gains {gain:.4f}, where luck could give {self.luck:.4f}"
        if self.improved:
            return f"The best trial {sizes}."
        within = f": the best trial {sizes}" if gain > 0 else ""
        return f"The search found nothing better than the start{within}. Keep your settings."
