"""The part of `base.Target` that attacks in other packages may rely on."""

from collections.abc import Sequence
from typing import Protocol

from adversem_core.amr.graphs import Amr
from adversem_core.amr.syntax.words import Word
from adversem_core.labels import Label


class Evidence(Protocol):
    @property
    def passages(self) -> Sequence[str]: ...

    def mentions(self, phrase: str) -> bool: ...


class Target(Protocol):
    """The sentence under attack."""

    @property
    def text(self) -> str: ...

    @property
    def words(self) -> Sequence[Word]:
        """A name, date or number is one word."""

    @property
    def graph(self) -> Amr: ...

    @property
    def label(self) -> Label | None: ...

    @property
    def evidence(self) -> Evidence: ...

    @property
    def whole_claim(self) -> str:
        """For an edit of the evidence, the whole response that the sentence is part of."""
