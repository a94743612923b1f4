"""Which code and libraries are running."""

import hashlib
import platform
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# A checkout keeps these beside the package, which links to them. A wheel holds them inside it.
LAYERS = "submissions", "ensembles", "models", "features", "competition"
# Git on Windows checks a link out as a plain file, so there the layers are taken from beside it.
SOURCE_FOLDERS = [PACKAGE] if (PACKAGE / LAYERS[0]).is_dir() else [PACKAGE, PACKAGE.parent]
# Those whose version can change a result.
LIBRARIES = (
    *("shortlist", "numpy", "scipy", "pandas", "pyarrow", "lightgbm", "numba", "gensim"),
    *("catboost", "rjieba", "opencc"),
    *("torch", "sentence-transformers", "transformers", "keybert"),
)


def _source_on_disk() -> str:
    digest = hashlib.sha256()
    own = (path for path in sorted(PACKAGE.iterdir()) if path.name not in LAYERS)
    for top in [*own, *(SOURCE_FOLDERS[-1] / layer for layer in LAYERS)]:
        for path in [top] if top.suffix == ".py" else sorted(top.rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


_SOURCE_AT_IMPORT = _source_on_disk()


def edited_since_import() -> bool:
    """Whether our source changed since import, so that the running version is unknown."""
    return _source_on_disk() != _SOURCE_AT_IMPORT


@cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def source_fingerprint() -> str:
    return _SOURCE_AT_IMPORT[:32]


def code_fingerprint() -> str:
    """A hash of our source and of the libraries' versions."""
    return hashlib.sha256(f"{versions()}{_SOURCE_AT_IMPORT}".encode()).hexdigest()[:32]
