"""How the API's objects print: in a line, and as a table in a notebook."""

from abc import ABC, abstractmethod
from html import escape
from typing import Generic, Self, TypeVar

import pandas as pd

from shortlist.execution.printable import one_line, without_controls

Details = TypeVar("Details")


class TextFrame(pd.DataFrame):
    """A DataFrame whose sentences a notebook shows whole, where pandas would cut them short."""

    @property
    def _constructor(self) -> type["TextFrame"]:
        return TextFrame

    def _repr_html_(self) -> str | None:
        with pd.option_context("display.max_colwidth", None):
            table = super()._repr_html_()
        return table and without_controls(table)


class DetailedFrame(TextFrame, Generic[Details]):
    """A table for the notebook, whose `details` hold the whole result for a command to print.

    They aren't in `attrs`, which pandas copies in every operation and writes to Parquet as JSON.
    """

    _metadata = ["details"]  # noqa: RUF012
    details: Details

    @classmethod
    def of(cls, table: pd.DataFrame, details: Details) -> Self:
        frame = cls(table)
        frame.details = details
        return frame


class Displayable(ABC):
    @abstractmethod
    def _headline(self) -> str: ...

    @abstractmethod
    def _table(self) -> pd.DataFrame: ...

    def _warnings(self) -> list[str]:
        return []

    def __repr__(self) -> str:
        return "\n".join(map(one_line, [f"<{self._headline()}>", *self._warnings()]))

    def _repr_html_(self) -> str:
        warnings = (f'<p style="color: #d92d20">{escape(line)}</p>' for line in self._warnings())
        table = self._table()
        cells = (
            "" if table.empty else table.to_html(float_format="{:.4f}".format, na_rep="", border=0)
        )
        # The classes keep a `$` in a user's text from being set as mathematics.
        return without_controls(
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p><b>{escape(self._headline())}</b></p>{''.join(warnings)}{cells}</div>"
        )
