"""What the labels of one file mean."""

import re
from collections.abc import Mapping
from functools import lru_cache
from unicodedata import normalize

from adversem_core.ingest.cells import as_code
from adversem_core.ingest.columns import plain_name
from adversem_core.ingest.entries import Format, Unusable
from adversem_core.labels import FAITHFULNESS_WORDS, Label, label_named

UNKNOWN_LABEL = "the label is unknown"

_YES, _NO = ("true", "yes", "y", "1"), ("false", "no", "n", "0")
_APPROVING = (*_YES, "pass", "passed", "correct", "right", "good", "accurate", "factual")
_DISAPPROVING = (*_NO, "fail", "failed", "incorrect", "wrong", "bad", "inaccurate", "nonfactual")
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
    text = normalize("NFKC", as_code(name) or name)
    key = re.sub(r"[\s_]|(?<=\w)-|[.-](?!\d)", "", text).casefold()
    return _CONFLICTING if key.startswith(_CONFLICTING) else key


def _two_way(supported: tuple[str, ...], others: tuple[str, ...]) -> dict[str, Label]:
    return dict.fromkeys(supported, Label.SUPPORTS) | dict.fromkeys(others, Label.NOT_SUPPORTED)


_LIKELIEST = _two_way(_APPROVING, _DISAPPROVING)


def _yes_and_no(column: str) -> dict[str, Label] | None:
    """What they mean under this heading: nothing if it is unclear, and None if it does not say."""
    name = plain_name(column)
    if not _TELLING.search(name):
        return None
    words = " ".join(re.findall("[A-Z]?[a-z]+|[A-Z]+", column)).casefold()
    if _UNCLEAR.search(name) or _QUALIFYING.search(words):
        return {}
    return _two_way(_NO, _YES) if _AGAINST.search(name) else _two_way(_YES, _NO)


def is_label_word(name: str) -> bool:
    """Return whether *name* is a label under any heading, as true and false are not."""
    return not is_yes_or_no(name) and bool(label_named(name) or _key(name) in FAITHFULNESS_WORDS)


def is_yes_or_no(name: str) -> bool:
    """Return whether *name* is one of a pair such as true and false, or pass and fail."""
    return _key(name) in _APPROVING + _DISAPPROVING


class LabelNames:
    """The meanings of the labels in one column."""

    def __init__(self, column: str, format: Format, given: Mapping[str, Label]) -> None:
        self._implied = _yes_and_no(column)
        self._labels = FAITHFULNESS_WORDS | (self._implied or {})
        self._labels |= format.labels if self._implied is None else {}
        self._labels |= {_key(name): label for name, label in given.items()}

    def label(self, name: str) -> Label:
        if label := self._known(name):
            return label
        if _key(name) == _CONFLICTING:
            raise Unusable(
                "its evidence conflicts, and no label stands for that",
                "to keep such rows, add --labels conflicting=NOT_SUPPORTED",
            )
        raise Unusable(UNKNOWN_LABEL, repr(name[:60]), fault=True)

    def guess(self, name: str) -> Label | None:
        """Return the likeliest meaning, which may compare two columns but never labels a row."""
        by_heading = (self._implied or {}).get(_key(name))
        return by_heading or self._known(name) or _LIKELIEST.get(_key(name))

    def _known(self, name: str) -> Label | None:
        is_unclear = self._implied == {} and _key(name) in _YES + _NO
        return self._labels.get(_key(name)) or (None if is_unclear else label_named(name))
