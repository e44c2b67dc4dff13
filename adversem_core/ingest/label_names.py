"""What the labels of one file mean."""

import re
from collections.abc import Mapping
from functools import lru_cache

from adversem_core.ingest.cells import as_code
from adversem_core.ingest.columns import plain_name
from adversem_core.ingest.entries import Format, Unusable
from adversem_core.labels import FAITHFULNESS_WORDS, Label, label_named

UNKNOWN_LABEL = "the label is unknown"

_YES, _NO = ("true", "yes", "y", "1"), ("false", "no", "n", "0")
_CONFLICTING = "conflicting"
_GOOD = "support|faithful|ground(?!truth)|consistent"
_OTHER_FAULTS = "contradict|refute|error|incorrect|wrong|false|fake|fabricat|misleading"
_TELLING = re.compile(f"hallucinat|{_GOOD}|{_OTHER_FAULTS}")
_AGAINST = re.compile(f"hallucinat|(un|not|non)({_GOOD})|inconsistent")
_UNCLEAR = re.compile(f"score|free|pass|without|no[nt]?hallucinat|{_OTHER_FAULTS}")
#: Words that turn or weaken a heading, as in "lacks support" or "not fully supported".
_QUALIFYING = re.compile(
    rf"\b(no[nt]\b(?! ({_GOOD}))|(?<!yes )(?<!or )no\b|never|low\b|[a-z]+n t\b|isnt|cannot"
    r"|lack|miss|need|fail|part(ial|ly)|weak|poor|insufficient)"
)


@lru_cache
def _key(name: str) -> str:
    key = re.sub(r"[\s_]|(?<=\w)-", "", as_code(name) or name).casefold()
    return _CONFLICTING if key.startswith(_CONFLICTING) else key


def _two_way(supported: tuple[str, ...], others: tuple[str, ...]) -> dict[str, Label]:
    return dict.fromkeys(supported, Label.SUPPORTS) | dict.fromkeys(others, Label.NOT_SUPPORTED)


def _yes_and_no(column: str) -> dict[str, Label] | None:
    """What they mean under this heading: nothing if it is unclear, and None if it does not say."""
    name = plain_name(column)
    if not _TELLING.search(name):
        return None
    words = " ".join(re.findall("[A-Z]?[a-z]+|[A-Z]+", column)).casefold()
    if _UNCLEAR.search(name) or _QUALIFYING.search(words):
        return {}
    return _two_way(_NO, _YES) if _AGAINST.search(name) else _two_way(_YES, _NO)


class LabelNames:
    def __init__(self, format: Format, given: Mapping[str, Label]) -> None:
        implied = _yes_and_no(format.columns.get("label", ("",))[0])
        self._is_true_unclear = implied == {}
        self._labels = FAITHFULNESS_WORDS | (implied or {})
        self._labels |= format.labels if implied is None else {}
        self._labels |= {_key(name): label for name, label in given.items()}

    def label(self, name: str) -> Label:
        is_unclear = self._is_true_unclear and _key(name) in _YES + _NO
        if label := self._labels.get(_key(name)) or (None if is_unclear else label_named(name)):
            return label
        if _key(name) == _CONFLICTING:
            raise Unusable(
                "its evidence conflicts, and no label stands for that",
                "to keep such rows, add --labels conflicting=NOT_SUPPORTED",
            )
        raise Unusable(UNKNOWN_LABEL, repr(name[:60]), fault=True)
