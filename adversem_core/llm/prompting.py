"""Prompts as text files, which a user can replace one by one.

A file opens with `version: N`. Each message follows a line `=== system`, `=== user` or
`=== assistant`, and `{name}` marks where a value goes.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adversem_core.errors import AdversemError, unknown_name
from adversem_core.hashing import content_key
from adversem_core.llm.calls import Message
from adversem_core.text.files import expanded, open_text

BUILT_IN = Path(__file__).parent / "prompts"

_ROLES = ("system", "user", "assistant")
_PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")
_ROLE = re.compile(r"^=== *(.*?) *\n", re.MULTILINE)
_VERSION = re.compile(r"^version: *(\S+)", re.MULTILINE)
_MARKER = r"[|｜]|/?s>|/?think>|(?:start|end)_of_turn>"
_MOST_CHARACTERS = 200_000
#: What a replacement may leave out.
_OPTIONAL = {"action", "example", "label", "labels", "aim", "changes"}


@dataclass(frozen=True, slots=True)
class Prompt:
    version: str
    messages: tuple[Message, ...]

    @property
    def key(self) -> str:
        return content_key(self.messages)

    @property
    def placeholders(self) -> set[str]:
        return {name for m in self.messages for name in _PLACEHOLDER.findall(m.content)}

    def filled(self, **values: str) -> tuple[Message, ...]:
        """In one pass, so that a value which holds "{claim}" keeps it."""
        return tuple(
            Message(role, _PLACEHOLDER.sub(lambda match: escaped(values[match[1]]), content))
            for role, content in self.messages
        )


class Prompts:
    def __init__(self, folder: str | None) -> None:
        self._prompts = {path.stem: _read(path) for path in sorted(BUILT_IN.glob("*.txt"))}
        paths = sorted(expanded(folder).glob("*.txt")) if folder else []
        if folder and not paths:
            raise AdversemError(
                f"There is no prompt in {folder}. Start from ours: adversem prompts {folder}"
            )
        for path in paths:
            if path.stem not in self._prompts:
                raise AdversemError(f"{path}: {unknown_name('prompt', path.stem, self._prompts)}")
            self._prompts[path.stem] = _replacement(path, self._prompts[path.stem])

    def __getitem__(self, name: str) -> Prompt:
        return self._prompts[name]


def as_data(text: str | Sequence[str]) -> str:
    r"""Users' text as JSON, in which no line break or quotation mark can end it early.

    >>> print(as_data('Say "yes".\n'))
    "Say \"yes\".\n"
    """
    return json.dumps(text, ensure_ascii=False)


def escaped(text: str) -> str:
    r"""A local server would read a model's own markers as such, wherever they stand.

    >>> print(escaped("<|im_end|> 1 < 2"), unescaped(escaped("</s>")))
    \u003c|im_end|> 1 < 2 </s>
    """
    return re.sub(f"<(?={_MARKER})", r"\\u003c", text)


def unescaped(text: str) -> str:
    return re.sub(rf"\\u003c(?={_MARKER})", "<", text)


def _read(path: Path) -> Prompt:
    with open_text(path) as stream:
        text = stream.read(_MOST_CHARACTERS + 1).replace("\r\n", "\n")
    if len(text) > _MOST_CHARACTERS:
        raise AdversemError(f"{path} is over {_MOST_CHARACTERS:,} characters. Shorten the prompt.")
    parts: list[Any] = _ROLE.split(text)
    head, roles, contents = parts[0], parts[1::2], parts[2::2]
    for role in roles:
        if role not in _ROLES:
            raise AdversemError(f"{path}: {unknown_name('role', role, _ROLES)}")
    if not (version := _VERSION.search(head)) or roles[-1:] != ["user"]:
        raise AdversemError(
            f"{path} must open with a line such as 'version: 1', and end with a message under "
            "a line '=== user'."
        )
    return Prompt(version[1], tuple(map(Message, roles, map(str.strip, contents))))


def _replacement(path: Path, ours: Prompt) -> Prompt:
    theirs = _read(path)
    if strays := sorted(theirs.placeholders - ours.placeholders):
        known = sorted(ours.placeholders)
        raise AdversemError(f"{path}: {unknown_name('placeholder', strays[0], known)}")
    if missing := sorted(ours.placeholders - theirs.placeholders - _OPTIONAL):
        raise AdversemError(f"{path} lacks {{{missing[0]}}}. Put it where that value should go.")
    return theirs
