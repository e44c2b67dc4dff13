"""The public interface of an attack's target, which plug-in attacks may rely on."""

from collections.abc import Sequence
from typing import Protocol

from adversem_core.amr.graphs import Amr
from adversem_core.amr.syntax.words import Word
from adversem_core.labels import Label


class Evidence(Protocol):
    """The passages that the claim is checked against."""

    @property
    def passages(self) -> Sequence[str]: ...

    def mentions(self, phrase: str) -> bool:
        """Return whether a passage has the phrase as whole words, ignoring case."""


class Target(Protocol):
    """The sentence under attack."""

    @property
    def text(self) -> str: ...

    @property
    def words(self) -> Sequence[Word]:
        """The sentence's words, in which a name, date or number counts as one."""

    @property
    def graph(self) -> Amr: ...

    @property
    def label(self) -> Label | None: ...

    @property
    def evidence(self) -> Evidence: ...

    @property
    def whole_claim(self) -> str:
        """For an edit of the evidence, the whole response that the sentence is part of."""
