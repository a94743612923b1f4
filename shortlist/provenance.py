"""Which code and libraries are running."""

import hashlib
import platform
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from shortlist import PACKAGES

# Those whose version can change a result.
LIBRARIES = (
    *("shortlist", "numpy", "scipy", "pandas", "pyarrow", "lightgbm", "implicit", "gensim"),
    *("rjieba", "opencc", "torch", "sentence-transformers", "transformers", "keybert"),
)


@cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


@cache
def code_fingerprint() -> str:
    """Changes with any edit to our source and with any library's version."""
    digest = hashlib.sha256(repr(versions()).encode())
    root = Path(__file__).parent.parent
    for package in PACKAGES:
        for path in sorted((root / package).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:32]
