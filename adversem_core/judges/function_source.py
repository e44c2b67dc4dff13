"""Where a user's function is, and a key of its code. Nothing of theirs is run to find out."""

import ast
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from adversem_core.hashing import content_key, file_key
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.text_files import expanded

_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


@dataclass(frozen=True)
class Source:
    module: str
    function: str
    #: The folders that imports look in, in order.
    search: tuple[str, ...]

    @classmethod
    def of(cls, file: JudgeFile) -> "Source":
        module, _, function = file.target.rpartition(":")
        folders = [*([file.path.parent] if file.path else []), Path.cwd()]
        if module.endswith(".py"):
            script = expanded(file.beside(module))
            module, folders = script.stem, [script.parent, *folders]
        if not (all(module.split(".")) and all(map(str.isidentifier, function.split(".")))):
            raise file.error("write python:MODULE:FUNCTION, or python:FILE.py:FUNCTION.")
        source = cls(module, function, (*(str(each.absolute()) for each in folders), *sys.path))
        if not source._files_of(module, whole=True):
            raise file.error(
                f"there is no module {module} in {folders[0].absolute()} or among the installed "
                "packages. Run the command in its folder, or write python:FILE.py:FUNCTION."
            )
        return source

    @cached_property
    def key(self) -> str:
        """Of its module, and of the user's own modules that it imports, at any depth."""
        found, waiting = {}, self._files_of(self.module)
        while waiting:
            name, path = waiting.pop()
            if name not in found:
                found[name] = file_key(path)
                reached = (each for other in _imports(name, path) for each in self._files_of(other))
                waiting += [each for each in reached if self._is_users(*each)]
        return content_key(found, self.function)

    def _is_users(self, name: str, path: Path) -> bool:
        is_installed = {"site-packages", "dist-packages"} & set(path.parts)
        is_library = is_installed or path.is_relative_to(_STANDARD_LIBRARY)
        return not is_library or name.partition(".")[0] == self.module.partition(".")[0]

    def _files_of(self, module: str, whole: bool = False) -> list[tuple[str, Path]]:
        """The files that importing *module* runs, as far as it is found; with *whole*, all or none."""
        files: list[tuple[str, Path]] = []
        parts = module.split(".")
        folders: Sequence[str] = self.search
        PathFinder.invalidate_caches()
        for depth, part in enumerate(parts, start=1):
            spec = PathFinder.find_spec(part, folders)
            if spec is None and depth == 1:
                with suppress(ImportError, ValueError):
                    spec = find_spec(part)  # an editable install
            if spec is None:
                return [] if whole else files
            if spec.origin and Path(spec.origin).is_file():
                files.append((".".join(parts[:depth]), Path(spec.origin)))
            if spec.origin:
                folders = list(spec.submodule_search_locations or ())
            else:  # with no __init__.py, the spec's own list would follow sys.path
                folders = [f"{each}/{part}" for each in folders]
        return files


def _imports(module: str, path: Path) -> Iterator[str]:
    """Those inside functions too. A name that is imported from a package may be a module."""
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return  # importing it will say what is wrong
    package = module.split(".") if path.stem == "__init__" else module.split(".")[:-1]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) + 1 - node.level] if node.level else []
            parent = [*start, *filter(None, [node.module])]
            yield from (".".join([*parent, alias.name]) for alias in node.names)
