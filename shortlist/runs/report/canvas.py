"""Matplotlib figures as SVG to put in the page."""

import io
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from rich.text import Text

P = ParamSpec("P")

INK, MUTED, RULE = "#1c2430", "#667085", "#e4e7ec"
BLUE, PALE_BLUE, ORANGE = "#1f5fbf", "#8fb0de", "#d9620f"

WIDTH = 5.6  # inches, as are the margins

STYLE: dict[str, Any] = {
    # The browser draws the text, with fonts for every script that Matplotlib's lack.
    "svg.fonttype": "none",
    "svg.hashsalt": "shortlist",
    "text.parse_math": False,  # a title may hold dollar signs
    "font.size": 9.5,
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": RULE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": RULE,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
}


def canvas(height: float, left: float, right: float, top: float = 0.08) -> Axes:
    """Margins are fixed, because only the browser knows how wide the labels come out."""
    figure = Figure((WIDTH, height))
    figure.subplots_adjust(left / WIDTH, 0.48 / height, 1 - right / WIDTH, 1 - top / height)
    return figure.subplots()


def chart(draw: Callable[P, Axes]) -> Callable[P, Markup]:
    """Make a function that draws on a `canvas` return SVG. Matplotlib escapes the text in it."""

    @wraps(draw)
    def svg(*arguments: P.args, **keywords: P.kwargs) -> Markup:
        buffer = io.StringIO()
        with style.context(["default", STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            figure = draw(*arguments, **keywords).figure
            assert isinstance(figure, Figure)
            unsigned = dict.fromkeys(["Creator", "Date", "Format", "Type"])
            figure.savefig(buffer, format="svg", metadata=unsigned, transparent=True)
        document = buffer.getvalue()
        return Markup(document[document.index("<svg") :])

    return svg


def shorten(label: str, cells: int) -> str:
    """A Chinese character counts as two cells."""
    text = Text("".join(letter if letter.isprintable() else " " for letter in label))
    text.truncate(cells, overflow="ellipsis")
    return text.plain
