"""Optional dependencies."""

from importlib.util import find_spec

from shortlist.competition.errors import InputError


def require_extra(extra: str, *modules: str, by: str) -> None:
    if not all(map(find_spec, modules)):
        raise InputError(
            f'{by} needs the {extra} extra: run pip install ".[{extra}]" in a checkout, '
            f'or pip install "shortlist[{extra}] @ git+URL".'
        )
