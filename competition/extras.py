"""Optional dependencies."""

from importlib.util import find_spec

from shortlist.competition.errors import InputError


def require_extra(extra: str, *modules: str, by: str) -> None:
    """Refuse if one of `modules`, which the extra installs, is missing."""
    if not all(map(find_spec, modules)):
        raise InputError(f"{by} needs the {extra} extra: {how_to_install(extra)}.")


def how_to_install(extra: str) -> str:
    return (
        f'run pip install ".[{extra}]" in a checkout, or pip install "shortlist[{extra}] @ git+URL"'
    )
