"""Plots of a data set's shape. They hold no text from the data, which a font might not cover."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.atomic import atomic
from shortlist.competition.table import Log
from shortlist.explore.interactions import Interactions
from shortlist.explore.stats.rated import item_ratings

MAX_BARS = 30


def write_plots(log: Log, data: Interactions, folder: Path) -> list[Path]:
    plots: dict[str, Callable[[Axes], None]] = {
        "events-per-item": partial(_long_tail, log.item.codes, "item"),
        "events-per-user": partial(_long_tail, log.user.codes, "user"),
    }
    if len(data.rated):
        plots["ratings"] = partial(_spread, data.rating[data.rated])
        plots["mean-rating-by-count"] = partial(_mean_by_count, data)
    files = [folder / f"{name}.png" for name in plots]
    for file, draw in zip(files, plots.values(), strict=True):
        figure = Figure(figsize=(7, 4.5), layout="constrained")
        axes = figure.add_subplot()
        axes.spines[["top", "right"]].set_visible(False)
        draw(axes)
        with atomic(file) as stream:
            figure.savefig(stream, format="png", dpi=120)
    return files


def _long_tail(owner: Ints, noun: str, axes: Axes) -> None:
    counts = np.sort(np.unique_counts(owner).counts)[::-1]
    axes.loglog(np.arange(1, len(counts) + 1), counts, marker="." if len(counts) < 100 else "")
    axes.set(
        title=f"Events per {noun}: median {np.median(counts):,g}, most {counts[0]:,}",
        xlabel=f"{noun}s, by rank",
        ylabel="events",
    )
    _plain_numbers(axes.xaxis, axes.yaxis)
    axes.grid(alpha=0.3)


def _spread(rating: Floats, axes: Axes) -> None:
    values, counts = np.unique_counts(rating)
    if len(values) > MAX_BARS:
        axes.hist(rating, bins=MAX_BARS)
    else:
        axes.bar(values, counts, width=0.8 * np.diff(values).min(initial=np.ptp(values) or 1))
    axes.set(title=f"Ratings: mean {rating.mean():.2f}", xlabel="rating", ylabel="ratings given")


def _mean_by_count(data: Interactions, axes: Axes) -> None:
    items = item_ratings(data)
    axes.semilogx(items["ratings"], items["mean"], ".", alpha=0.35)
    _plain_numbers(axes.xaxis)
    axes.axhline(
        data.rating[data.rated].mean(), color="black", linewidth=1, label="mean of all ratings"
    )
    axes.set(title="Each item's mean rating", xlabel="ratings of the item", ylabel="mean rating")
    axes.legend(loc="lower right")


def _plain_numbers(*log_axes: Axis) -> None:
    for axis in log_axes:
        axis.set_major_formatter("{x:,.10g}")
        axis.set_minor_formatter(LogFormatter())
