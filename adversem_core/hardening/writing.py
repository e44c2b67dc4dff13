"""The hardened judge as a new judge file. No file that holds anything else is overwritten."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from adversem_core.config.loading import MOST_CHARACTERS
from adversem_core.errors import AdversemError
from adversem_core.judges.judge_file import Example, JudgeFile

_HEADER = "# Written by adversem harden. The examples are from the train split of a run.\n"
_LONGEST_NAME = 100


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        """Only double quotes keep every kind of line break as it is."""
        is_prose = data.replace("\n", "").isprintable()
        style = '"' if not is_prose else "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def with_examples(file: JudgeFile, examples: Sequence[Example], ending: str) -> JudgeFile:
    name = file.title[-(_LONGEST_NAME - len(ending)) :] + ending
    return file.model_copy(update={"name": name, "examples": (*file.examples, *examples)})


def usual_path(file: JudgeFile) -> Path:
    return (
        file.path.with_name(f"{file.path.stem}-hardened.yaml")
        if file.path
        else Path("hardened.yaml")
    )


def require_free(path: Path, file: JudgeFile) -> None:
    """Before any call is paid for. A file of ours may be this very command's, from an earlier go."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise AdversemError(f"Cannot write {path}. Give --out a name that ends in .yaml.")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise AdversemError(f"Cannot write in {path.parent}. Give --out a file in another folder.")
    if os.path.lexists(path):
        is_ours = path.is_file() and path.read_bytes().startswith(_HEADER.encode())
        if not is_ours or (file.path and path.samefile(file.path)):
            raise AdversemError(f"{path} is there already, and is left alone. Give another --out.")


def judge_file_text(file: JudgeFile, path: Path) -> str:
    """As it is to be read from *path*, with the examples last."""
    entries: dict[str, Any] = file.model_dump(mode="json", exclude_defaults=True)
    is_moved = path.parent.resolve() != (file.path.parent if file.path else Path()).resolve()
    target = file.beside(file.target)
    if is_moved and file.judge_class.is_path(target) and Path(target).is_dir():
        entries["judge"] = f"{file.judge_class.kind}:{Path(target).resolve()}"
    entries["examples"] = entries.pop("examples")
    body = yaml.dump(entries, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=1 << 20)
    return _HEADER + body


def fits_in_a_file(file: JudgeFile, path: Path) -> bool:
    return len(judge_file_text(file, path)) < MOST_CHARACTERS - _LONGEST_NAME


def write_new(path: Path, text: str) -> None:
    try:
        if not (path.is_file() and path.read_bytes() == text.encode()):
            with path.open("xb") as stream:
                stream.write(text.encode())
    except OSError as error:
        raise AdversemError(
            f"Cannot write {path}: {error.strerror}. Give another --out; the verdicts are kept, "
            "so nothing is asked again."
        ) from None
