"""Running a Python file of the user's, such that an error cites its file and line."""

import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from shortlist.competition.errors import InputError
from shortlist.competition.inputs import depend_on_anything

# Whether the module with these globals is the user's.
IsOwn = Callable[[Mapping[str, Any]], bool]


def is_python(name: str) -> bool:
    return name.lower().endswith(".py")


def execute(source: bytes, path: Path, module: ModuleType, is_own: IsOwn) -> None:
    depend_on_anything()
    try:
        code = compile(source, str(path), "exec", dont_inherit=True)
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno or 1}: {error.msg}") from None
    with blaming(is_own):
        exec(code, vars(module))


@contextmanager
def blaming(is_own: IsOwn) -> Iterator[None]:
    """Cite an error at the user's innermost line, as commands show no traceback."""
    try:
        yield
    except (MemoryError, _Blamed):
        raise
    except (Exception, SystemExit) as error:
        own = [(frame, line) for frame, line in _frames(error) if is_own(frame.f_globals)]
        if not own:
            raise
        frame, line = own[-1]
        words = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise _Blamed(f"{frame.f_code.co_filename}, line {line}: {words}") from error


class _Blamed(InputError):
    pass


def _frames(error: BaseException | None) -> Iterator[tuple[FrameType, int]]:
    while error:
        yield from traceback.walk_tb(error.__traceback__)
        error = error.__cause__
