"""Where a user's function is, and a key of its code. Nothing of theirs is run to find out."""

import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from adversem_core.hashing import content_key
from adversem_core.imports import find_files, follow_imports
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.text.files import expanded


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
        if not find_files(module, source.search, whole=True):
            raise file.error(
                f"there is no module {module} in {folders[0].absolute()} or among the installed "
                "packages. Run the command in its folder, or write python:FILE.py:FUNCTION."
            )
        return source

    @cached_property
    def key(self) -> str:
        """Of its module, and of the user's own modules that it imports, at any depth."""
        return content_key(follow_imports([self.module], self.search).keys, self.function)
