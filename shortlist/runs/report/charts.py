"""The report's charts. Each takes plain numbers and labels, and gives SVG."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.ticker import MaxNLocator
from rich.cells import cell_len

from shortlist.runs.leaderboard import RankedRun
from shortlist.runs.report.canvas import BLUE, INK, MUTED, ORANGE, PALE_BLUE, canvas, chart, shorten
from shortlist.store.record import Demand, ModelScore

ROUND_SHARES = 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1
LETTER = 0.078  # inches, in the widest of the usual fonts


@chart
def intervals(
    scores: Mapping[str, ModelScore], notes: Sequence[str], axis: str, chosen: str = ""
) -> Axes:
    axes = _rows(list(scores), notes, axis)
    for row, (name, score) in enumerate(scores.items()):
        colour = ORANGE if name == chosen else BLUE
        axes.hlines(row, score.low, score.high, colour, linewidth=5, alpha=0.3)
        axes.plot(score.value, row, "o", color=colour, markersize=5.5, clip_on=False)
    axes.set_xlim(left=0)
    return axes


@chart
def shares(values: Mapping[str, float], notes: Sequence[str], axis: str, chosen: str = "") -> Axes:
    axes = _rows(list(values), notes, axis)
    colours = [ORANGE if name == chosen else PALE_BLUE for name in values]
    axes.barh(range(len(values)), list(values.values()), 0.62, color=colours)
    axes.xaxis.set_major_formatter(lambda share, _: _percent(share))
    return axes


@chart
def demand(items: Sequence[Demand], titles: Sequence[str]) -> Axes:
    """Forecast against actual demand. The largest error in each direction is labelled."""
    axes = canvas(3.3, 0.75, 0.15, top=0.3)
    forecast, actual = np.array([(item.forecast, item.actual) for item in items]).T
    new = np.array([item.new for item in items])
    for rows, colour, label in (~new, BLUE, "known item"), (new, ORANGE, "new item"):
        if rows.any():
            axes.scatter(
                forecast[rows],
                actual[rows],
                22,
                colour,
                alpha=0.7,
                lw=0,
                label=label,
                clip_on=False,
            )
    top = 1.15 * max(forecast.max(), actual.max(), 0.01)
    # One is above the line and one below it, so that their names can't overlap.
    for row in np.unique([np.argmax(actual - forecast), np.argmin(actual - forecast)]):
        side = -1 if forecast[row] > top / 3 else 1
        axes.annotate(
            shorten(titles[row], 20),
            (forecast[row], actual[row]),
            (6 * side, 0),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            va="center",
            fontsize=8,
            bbox={"color": "white", "alpha": 0.75, "pad": 0.5},
        )
    axes.plot([0, top], [0, top], color=MUTED, linewidth=0.8, linestyle="--")
    # Square roots spread out the many small sellers and, unlike logarithms, have room for zero.
    roots = (lambda share: np.sqrt(np.maximum(share, 0)), np.square)
    axes.set_xscale("function", functions=roots)
    axes.set_yscale("function", functions=roots)
    ticks = [0, *(tick for tick in ROUND_SHARES if top / 30 <= tick <= top)]
    labels = list(map(_percent, ticks))
    axes.set_xticks(ticks, labels)
    axes.set_yticks(ticks, labels)
    axes.set(xlim=(0, top), ylim=(0, top), xlabel="forecast share of users", ylabel="actual share")
    _legend(axes)
    return axes


@chart
def progress(runs: Sequence[RankedRun], axis: str, chosen: str, lower_is_better: bool) -> Axes:
    """`runs` have scores, and are in order of time."""
    axes = canvas(2.4, 0.85, 0.3, top=0.3)
    days = date2num([run.started for run in runs])
    scores = np.array([run.value for run in runs], float)
    best = (np.minimum if lower_is_better else np.maximum).accumulate(scores)
    axes.step(days, best, where="post", color=PALE_BLUE, label="best so far")
    _plot_runs(axes, runs, list(days), list(scores), chosen)
    margin = max(0.06 * np.ptp(days), 1 / 1440)
    locator = AutoDateLocator(minticks=2, maxticks=6)
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    axes.set(xlim=(days[0] - margin, days[-1] + margin), xlabel="started (UTC)", ylabel=axis)
    return axes


@chart
def leaderboard(runs: Sequence[RankedRun], axis: str, chosen: str) -> Axes:
    """`runs` have both a local and a public score."""
    axes = canvas(2.4, 0.85, 0.3, top=0.3)
    local, public = np.array([(run.value, run.public_score) for run in runs], float).T
    ends = min(*local, *public), max(*local, *public)
    axes.plot(ends, ends, color=MUTED, linewidth=0.8, linestyle="--", label="equal")
    _plot_runs(axes, runs, list(local), list(public), chosen)
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.set(xlabel=f"local {axis}", ylabel="public leaderboard")
    return axes


def _plot_runs(
    axes: Axes, runs: Sequence[RankedRun], x: list[float], y: list[float], chosen: str
) -> None:
    points: dict[tuple[bool, bool], list[tuple[float, float]]] = {}
    for run, *point in zip(runs, x, y, strict=True):
        points.setdefault((run.id == chosen, run.tuned), []).append((point[0], point[1]))
    for (is_chosen, tuned), group in sorted(points.items()):
        colour = ORANGE if is_chosen else BLUE
        label = ("this run" if is_chosen else "run") + (" (tuned)" if tuned else "")
        face = "white" if tuned else colour
        axes.plot(*zip(*group, strict=True), "o", color=colour, mfc=face, label=label)
    axes.margins(0.12)
    _legend(axes)


def _rows(labels: Sequence[str], notes: Sequence[str], axis: str) -> Axes:
    """A row for each label, with its note at the far end."""
    labels = [shorten(label, 32) for label in labels]
    left, right = (0.2 + LETTER * max(map(cell_len, side)) for side in (labels, notes))
    axes = canvas(0.62 + 0.235 * len(labels), left, right)
    axes.set_yticks(range(len(labels)), labels, color=INK)
    axes.tick_params(axis="y", pad=7)
    axes.set(ylim=(len(labels) - 0.4, -0.6), xlabel=axis)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.grid(False, axis="y")
    for row, note in enumerate(notes):
        edge = axes.get_yaxis_transform()
        axes.annotate(note, (1, row), (6, 0), edge, "offset points", va="center")
    return axes


def _percent(share: float) -> str:
    return f"{100 * share:g}%"


def _legend(axes: Axes) -> None:
    axes.legend(
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=5,
        borderpad=0,
        borderaxespad=0.3,
        handletextpad=0.3,
        handlelength=1.4,
        columnspacing=1.2,
        fontsize=9,
    )
