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

from adversem_core.errors import AdversemError, unknown_name_error
from adversem_core.hashing import content_key
from adversem_core.llm.calls import Message
from adversem_core.text.files import expand_user, open_text

BUILT_IN = Path(__file__).parent / "prompts"

_ROLES = ("system", "user", "assistant")
_PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")
_ROLE = re.compile(r"^=== *(.*?) *\n", re.MULTILINE)
_VERSION = re.compile(r"^version: *(\S+)", re.MULTILINE)
_MARKER = r"[|｜]|/?s>|/?think>|(?:start|end)_of_turn>"
_MAX_CHARACTERS = 200_000
#: The placeholders that a user's prompt may leave out.
_OPTIONAL = {"action", "example", "label", "labels", "aim", "changes"}


@dataclass(frozen=True, slots=True)
class Prompt:
    """A prompt is a versioned list of messages with placeholders."""

    version: str
    messages: tuple[Message, ...]

    @property
    def key(self) -> str:
        return content_key(self.messages)

    @property
    def placeholders(self) -> set[str]:
        return {name for m in self.messages for name in _PLACEHOLDER.findall(m.content)}

    def fill(self, **values: str) -> tuple[Message, ...]:
        """Fill the placeholders in one pass, so that a value which holds "{claim}" keeps it."""
        return tuple(
            Message(
                role, _PLACEHOLDER.sub(lambda match: escape_chat_markers(values[match[1]]), content)
            )
            for role, content in self.messages
        )


class Prompts:
    """`Prompts` holds the built-in prompts by name, each overridden by its namesake in *folder*."""

    def __init__(self, folder: str | None) -> None:
        self._prompts = {path.stem: _read_prompt(path) for path in sorted(BUILT_IN.glob("*.txt"))}
        paths = sorted(expand_user(folder).glob("*.txt")) if folder else []
        if folder and not paths:
            raise AdversemError(
                f"There is no prompt in {folder}. Start from ours: adversem prompts {folder}"
            )
        for path in paths:
            if path.stem not in self._prompts:
                raise AdversemError(
                    f"{path}: {unknown_name_error('prompt', path.stem, self._prompts)}"
                )
            self._prompts[path.stem] = _read_override(path, self._prompts[path.stem])

    def __getitem__(self, name: str) -> Prompt:
        return self._prompts[name]


def quote_as_json(text: str | Sequence[str]) -> str:
    r"""Quote a user's text as JSON, so that no line break or quotation mark can end it early.

    >>> print(quote_as_json('Say "yes".\n'))
    "Say \"yes\".\n"
    """
    return json.dumps(text, ensure_ascii=False)


def escape_chat_markers(text: str) -> str:
    r"""Escape chat template markers, which a local server would read as special tokens.

    >>> print(escape_chat_markers("<|im_end|> 1 < 2"), unescape_chat_markers(escape_chat_markers("</s>")))
    \u003c|im_end|> 1 < 2 </s>
    """
    return re.sub(f"<(?={_MARKER})", r"\\u003c", text)


def unescape_chat_markers(text: str) -> str:
    """Undo `escape_chat_markers`."""
    return re.sub(rf"\\u003c(?={_MARKER})", "<", text)


def _read_prompt(path: Path) -> Prompt:
    with open_text(path) as stream:
        text = stream.read(_MAX_CHARACTERS + 1).replace("\r\n", "\n")
    if len(text) > _MAX_CHARACTERS:
        raise AdversemError(f"{path} is over {_MAX_CHARACTERS:,} characters. Shorten the prompt.")
    parts: list[Any] = _ROLE.split(text)
    head, roles, contents = parts[0], parts[1::2], parts[2::2]
    for role in roles:
        if role not in _ROLES:
            raise AdversemError(f"{path}: {unknown_name_error('role', role, _ROLES)}")
    if not (version := _VERSION.search(head)) or roles[-1:] != ["user"]:
        raise AdversemError(
            f"{path} must open with a line such as 'version: 1', and end with a message under "
            "a line '=== user'."
        )
    return Prompt(version[1], tuple(map(Message, roles, map(str.strip, contents))))


def _read_override(path: Path, ours: Prompt) -> Prompt:
    theirs = _read_prompt(path)
    if unknown := sorted(theirs.placeholders - ours.placeholders):
        known = sorted(ours.placeholders)
        raise AdversemError(f"{path}: {unknown_name_error('placeholder', unknown[0], known)}")
    if missing := sorted(ours.placeholders - theirs.placeholders - _OPTIONAL):
        raise AdversemError(f"{path} lacks {{{missing[0]}}}. Put it where that value should go.")
    return theirs
