"""Which code and libraries are running."""

import hashlib
import platform
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = "shortlist", "submissions", "ensembles", "models", "features", "competition"
# Those whose version can change a result.
LIBRARIES = (
    *("shortlist", "numpy", "scipy", "pandas", "pyarrow", "lightgbm", "implicit", "gensim"),
    *("rjieba", "opencc", "torch", "sentence-transformers", "transformers", "keybert"),
)


def _source_on_disk() -> str:
    digest = hashlib.sha256()
    for package in PACKAGES:
        for path in sorted((ROOT / package).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


_SOURCE_AT_IMPORT = _source_on_disk()


def edited_since_import() -> bool:
    """If so, nobody can say which version of a module is running."""
    return _source_on_disk() != _SOURCE_AT_IMPORT


@cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def code_fingerprint() -> str:
    """Differs with any edit to our source and with any library's version."""
    return hashlib.sha256(f"{versions()}{_SOURCE_AT_IMPORT}".encode()).hexdigest()[:32]
