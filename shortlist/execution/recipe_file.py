"""A recipe file: the user's Python. It runs only when named, and its errors cite file and line."""

import ast
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, Self

from shortlist.competition.errors import InputError, suggest
from shortlist.competition.user_code import blaming, execute

PARTS = "features", "generators", "rankers"
# The name of its module, by which its frames are known in a traceback.
MODULE = "shortlist_recipe"

_folders: set[Path] = set()  # of the recipes that have been run


@dataclass(frozen=True)
class RecipeFile:
    path: Path  # as it was named
    home: Path  # where it was written, which its `__file__` says
    values: Mapping[str, Any]  # the names that it has set
    sources: Mapping[str, bytes]  # it and the modules beside it that it imports, by relative path

    @classmethod
    def run(cls, path: Path, home: Path | None = None) -> Self:
        """Execute the file. In a run's copy, `__file__` is `home`, the original's path."""
        if path.suffix != ".py" or not path.is_file():
            raise InputError(f"{path}: no such Python file. A recipe is a file such as mine.py.")
        source, module = path.read_bytes(), ModuleType(MODULE)
        module.__file__ = str(home := home or path.resolve())
        with _importing_from(path.resolve().parent, module) as beside:
            execute(source, path, module, _is_own)
        if not any(part in vars(module) for part in PARTS):
            raise InputError(
                f"{path} sets none of {', '.join(PARTS)}. List your code in them, as in "
                "`features = [habit]` or `rankers = [XGBRanker()]`."
            )
        found = cls(path, home, vars(module), {path.name: source, **beside})
        found._refuse_stray_names()
        return found

    @property
    def imports(self) -> set[str]:
        """The packages that its files import, anywhere in them."""
        names = set()
        for node in (
            node for source in self.sources.values() for node in ast.walk(ast.parse(source))
        ):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.add(node.module)
        return {name.partition(".")[0] for name in names}

    def where(self, name: str) -> str:
        """The file, and the line that last sets `name`."""
        lines = [
            node.lineno
            for node in ast.walk(ast.parse(self.sources[self.path.name]))
            if isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store)
        ]
        return f"{self.path}, line {max(lines)}" if lines else str(self.path)

    def _refuse_stray_names(self) -> None:
        """Refuse top-level names that look like options but would have no effect."""
        if isinstance(self.values.get("settings"), Mapping):
            raise InputError(
                f"{self.where('settings')}: a recipe holds code. Give settings with --settings, "
                "--set or `settings=`, or rename this."
            )
        for name, value in self.values.items():
            meant = name.lower().removesuffix("s") + "s"
            if meant not in PARTS or meant in self.values or isinstance(value, type):
                continue
            if isinstance(value, list | Mapping | FunctionType) or hasattr(value, "fit"):
                raise InputError(f"{self.where(name)}: {name!r} is unused. {suggest(meant, PARTS)}")


def blaming_the_recipe() -> AbstractContextManager[None]:
    """Report an error in a recipe, or in a module beside it, by file and line."""
    return blaming(_is_own)


def _is_own(names: Mapping[str, Any]) -> bool:
    spec = names.get("__spec__")
    return names.get("__name__") == MODULE or any(_inside(spec, folder) for folder in _folders)


@contextmanager
def _importing_from(folder: Path, recipe: ModuleType) -> Iterator[dict[str, bytes]]:
    """Gives the modules that were imported from `folder`, once the block has ended.

    They are imported afresh and then forgotten. So an edit is never missed, and Dask sends their
    code to its workers. No bytecode is written, as the folder may be a run's.
    """
    _folders.add(folder)
    earlier = {name: sys.modules.pop(name) for name in _modules_in(folder)}
    sources: dict[str, bytes] = {}
    without_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.modules[MODULE] = recipe
    sys.path.insert(0, str(folder))
    invalidate_caches()
    try:
        yield sources
    finally:
        sys.path.remove(str(folder))
        sys.dont_write_bytecode = without_bytecode
        for name, file in _modules_in(folder).items():
            del sys.modules[name]
            sources[file.as_posix()] = (folder / file).read_bytes()
        del sys.modules[MODULE]
        sys.modules.update(earlier)


def _modules_in(folder: Path) -> dict[str, Path]:
    specs = {name: getattr(module, "__spec__", None) for name, module in sys.modules.copy().items()}
    return {name: file for name, spec in specs.items() if (file := _inside(spec, folder))}


def _inside(spec: ModuleSpec | None, folder: Path) -> Path | None:
    """Where in `folder` a module is, if it is imported from there and is none of Shortlist's."""
    if not (isinstance(spec, ModuleSpec) and (spec.origin or "").startswith(f"{folder}{os.sep}")):
        return None
    file, package = Path(spec.origin or "").relative_to(folder), spec.name.partition(".")[0]
    provided = file.suffix == ".py" and file.parts[0].removesuffix(".py") == package
    return file if provided and package != "shortlist" else None
