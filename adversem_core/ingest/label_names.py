"""Mapping the label names of one file to our labels."""

import re
from collections.abc import Mapping
from functools import lru_cache
from unicodedata import normalize

from adversem_core.ingest.cells import to_code
from adversem_core.ingest.columns import normalize_name
from adversem_core.ingest.entries import Format, UnusableRow
from adversem_core.labels import FAITHFULNESS_WORDS, Label, parse_label

UNKNOWN_LABEL = "the label is unknown"

_YES, _NO = ("true", "yes", "y", "1"), ("false", "no", "n", "0")
_APPROVING = (*_YES, "pass", "passed", "correct", "right", "good", "accurate", "factual")
_DISAPPROVING = (*_NO, "fail", "failed", "incorrect", "wrong", "bad", "inaccurate", "nonfactual")
_CONFLICTING = "conflicting"
_GOOD = "support|faithful|ground(?!truth)|consistent"
_OTHER_FAULTS = "contradict|refute|error|incorrect|wrong|false|fake|fabricat|misleading"
_INFORMATIVE = re.compile(f"hallucinat|{_GOOD}|{_OTHER_FAULTS}")
_AGAINST = re.compile(f"hallucinat|(un|not|non)({_GOOD})|inconsistent")
_UNCLEAR = re.compile(f"score|free|pass|without|no[nt]?hallucinat|{_OTHER_FAULTS}")
#: Words that negate or weaken a column's name, as in "lacks support" or "not fully supported".
_QUALIFYING = re.compile(
    rf"\b(no[nt]\b(?! ({_GOOD}))|(?<!yes )(?<!or )no\b|never|low\b|[a-z]+n t\b|isnt|cannot"
    r"|lack|miss|need|fail|part(ial|ly)|weak|poor|insufficient)"
)


@lru_cache
def _normalize_label(name: str) -> str:
    text = normalize("NFKC", to_code(name) or name)
    key = re.sub(r"[\s_]|(?<=\w)-|[.-](?!\d)", "", text).casefold()
    return _CONFLICTING if key.startswith(_CONFLICTING) else key


def _map_to_binary(supported: tuple[str, ...], others: tuple[str, ...]) -> dict[str, Label]:
    return dict.fromkeys(supported, Label.SUPPORTS) | dict.fromkeys(others, Label.NOT_SUPPORTED)


_LIKELIEST = _map_to_binary(_APPROVING, _DISAPPROVING)


def _infer_yes_no_labels(column: str) -> dict[str, Label] | None:
    """Return what yes and no mean in a column of this name.

    The result is empty if the name is unclear, and None if the name says nothing about support.
    """
    name = normalize_name(column)
    if not _INFORMATIVE.search(name):
        return None
    words = " ".join(re.findall("[A-Z]?[a-z]+|[A-Z]+", column)).casefold()
    if _UNCLEAR.search(name) or _QUALIFYING.search(words):
        return {}
    return _map_to_binary(_NO, _YES) if _AGAINST.search(name) else _map_to_binary(_YES, _NO)


def is_label_word(name: str) -> bool:
    """Return whether *name* is a label in any column, which "true" and "false" are not."""
    return not is_yes_or_no(name) and bool(
        parse_label(name) or _normalize_label(name) in FAITHFULNESS_WORDS
    )


def is_yes_or_no(name: str) -> bool:
    """Return whether *name* is one of a pair such as true and false, or pass and fail."""
    return _normalize_label(name) in _APPROVING + _DISAPPROVING


class LabelNames:
    """The meanings of the labels in one column."""

    def __init__(self, column: str, format: Format, given: Mapping[str, Label]) -> None:
        self._implied = _infer_yes_no_labels(column)
        self._labels = FAITHFULNESS_WORDS | (self._implied or {})
        self._labels |= format.labels if self._implied is None else {}
        self._labels |= {_normalize_label(name): label for name, label in given.items()}

    def parse(self, name: str) -> Label:
        """Return the label that *name* stands for, or raise `UnusableRow`."""
        if label := self._look_up(name):
            return label
        if _normalize_label(name) == _CONFLICTING:
            raise UnusableRow(
                "its evidence conflicts, and no label stands for that",
                "to keep such rows, add --labels conflicting=NOT_SUPPORTED",
            )
        raise UnusableRow(UNKNOWN_LABEL, repr(name[:60]), fault=True)

    def guess(self, name: str) -> Label | None:
        """Return the likeliest meaning of *name*, for comparing columns and never for labelling."""
        by_column = (self._implied or {}).get(_normalize_label(name))
        return by_column or self._look_up(name) or _LIKELIEST.get(_normalize_label(name))

    def _look_up(self, name: str) -> Label | None:
        is_unclear = self._implied == {} and _normalize_label(name) in _YES + _NO
        return self._labels.get(_normalize_label(name)) or (
            None if is_unclear else parse_label(name)
        )
