"""The two steps that back ends exchange: text to graph, and graph to text."""

from collections.abc import Sequence
from typing import Protocol

from adversem_core.amr.graphs import Amr
from adversem_core.amr.parser import EmbeddedParser, Parse
from adversem_core.amr.syntax.clues import Clues
from adversem_core.amr.verbalizer import Hints, verbalize
from adversem_core.amr.well_formed import MalformedGraph


class Backend(Protocol):
    def parse(
        self, texts: Sequence[str], clues: Sequence[Clues]
    ) -> Sequence[Parse | MalformedGraph]:
        """A parse of each text, or what was wrong with its graph."""

    def verbalize(self, source: Parse, edited: Amr, hints: Hints) -> str: ...


class EmbeddedBackend:
    def __init__(self, parser: EmbeddedParser) -> None:
        self._parser = parser

    def parse(self, texts: Sequence[str], clues: Sequence[Clues]) -> list[Parse]:
        return self._parser.parse(texts, clues)

    def verbalize(self, source: Parse, edited: Amr, hints: Hints) -> str:
        return verbalize(source, edited, hints)
