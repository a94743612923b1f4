"""Optional dependencies."""

import tomllib
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from packaging.requirements import Requirement

from shortlist.competition.errors import InputError

# There only in a checkout, which may be run without being installed.
PYPROJECT = Path(__file__).resolve().parents[1] / "pyproject.toml"


def require_extra(extra: str, *modules: str, by: str) -> None:
    """Refuse if one of `modules` is missing, or a package of the extra is too old."""
    too_old = "".join(f"{problem}. " for problem in _too_old(extra))
    if too_old or not all(map(find_spec, modules)):
        raise InputError(
            f'{too_old}{by} needs the {extra} extra: run pip install ".[{extra}]" in a checkout, '
            f'or pip install "shortlist[{extra}] @ git+URL".'
        )


def _too_old(extra: str) -> Iterator[str]:
    for requirement in _requirements(extra):
        with suppress(metadata.PackageNotFoundError):
            installed = metadata.version(requirement.name)
            for bound in requirement.specifier:
                if bound.operator == ">=" and not bound.contains(installed, prereleases=True):
                    yield f"{requirement.name} {installed} is older than {bound.version}"


def _requirements(extra: str) -> list[Requirement]:
    if PYPROJECT.is_file():
        project = tomllib.loads(PYPROJECT.read_text(encoding="utf-8"))["project"]
        return list(map(Requirement, project["optional-dependencies"][extra]))
    declared = map(Requirement, metadata.requires("shortlist") or [])
    return [each for each in declared if each.marker and each.marker.evaluate({"extra": extra})]
