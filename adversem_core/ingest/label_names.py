"""What the labels of one file mean."""

import re
from collections.abc import Mapping
from functools import lru_cache

from adversem_core.ingest.cells import as_code
from adversem_core.ingest.columns import SAYS_SUPPORTED, SAYS_UNSUPPORTED, plain_name
from adversem_core.ingest.entries import Format, Unusable
from adversem_core.labels import Label, label_named

UNKNOWN_LABEL = "the label is unknown"

_YES, _NO = ("true", "yes", "1"), ("false", "no", "0")
_CONFLICTING = "conflicting"
# None of these says that the evidence refutes the claim.
_FAITHFUL = ("faithful", "grounded", "consistent", "fullysupported")
_UNFAITHFUL = (
    *("unfaithful", "notfaithful", "ungrounded", "notgrounded", "inconsistent"),
    *("hallucinated", "hallucination", "partiallysupported"),
)


@lru_cache
def _key(name: str) -> str:
    key = re.sub(r"[\s_]|(?<=\w)-", "", as_code(name) or name).casefold()
    return _CONFLICTING if key.startswith(_CONFLICTING) else key


def _two_way(supported: tuple[str, ...], others: tuple[str, ...]) -> dict[str, Label]:
    return dict.fromkeys(supported, Label.SUPPORTS) | dict.fromkeys(others, Label.NOT_SUPPORTED)


class LabelNames:
    def __init__(self, format: Format, given: Mapping[str, Label]) -> None:
        column = plain_name(format.columns.get("label", ("",))[0])
        if column in SAYS_SUPPORTED.split():
            implied = _two_way(_YES, _NO)
        elif column in SAYS_UNSUPPORTED.split():
            implied = _two_way(_NO, _YES)
        else:
            implied = dict(format.labels)
        self._labels = _two_way(_FAITHFUL, _UNFAITHFUL) | implied
        self._labels |= {_key(name): label for name, label in given.items()}

    def label(self, name: str) -> Label:
        if label := self._labels.get(_key(name)) or label_named(name):
            return label
        if _key(name) == _CONFLICTING:
            raise Unusable(
                "its evidence conflicts, and no label stands for that",
                "to keep such rows, add --labels conflicting=NOT_SUPPORTED",
            )
        raise Unusable(UNKNOWN_LABEL, repr(name[:60]), fault=True)
