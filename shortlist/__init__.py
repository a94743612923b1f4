"""Shortlist: from a Kaggle recommendation competition's folder to upload-ready CSVs.

The names of the Python API are in `shortlist.api`, and are imported from there on first use so
that the command line starts quickly.
"""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shortlist.provenance import PACKAGES, ROOT

if TYPE_CHECKING:
    from shortlist.api import *  # noqa: F403

_API = "DenseScores Feature Generator InputError Options SparseScores from_frames load run score"


def __getattr__(name: str) -> Any:
    if name in _API.split():
        return getattr(import_module("shortlist.api"), name)
    raise AttributeError(f"module 'shortlist' has no attribute {name!r}")


def _refuse_shadows() -> None:
    """Our packages have plain names, which a user's own `models.py` would win over."""
    for name in PACKAGES:
        found = find_spec(name)
        if found and Path(found.origin or "").resolve().parent != ROOT / name:
            raise ImportError(
                f"{found.origin or name} hides Shortlist's own {name!r} package. "
                "Rename it, or run from another folder."
            )


_refuse_shadows()
