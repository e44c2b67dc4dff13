"""The embedded parser: spaCy's tree to an approximate AMR graph, each node aligned to its word."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from adversem_core.amr.declined import Declined
from adversem_core.amr.graphs import Amr, graph_of
from adversem_core.amr.parser.predicates import GraphBuilder
from adversem_core.amr.syntax.analyzer import Analyzer
from adversem_core.amr.syntax.clauses import MainClause
from adversem_core.amr.syntax.clues import Clues
from adversem_core.amr.syntax.doubts import doubt_about
from adversem_core.amr.syntax.scope import Scope, scope_of
from adversem_core.amr.syntax.words import Sentence, Word

MOST_WORDS = 100
MOST_CHARACTERS = 1000
_MOST_PARSES_REMEMBERED = 2000


@dataclass(frozen=True)
class Parse:
    """A sentence with its graph. A doubtful parse has a graph too, but nothing is built on it."""

    sentence: Sentence
    graph: Amr
    doubt: str | None = None
    #: The word that each node came from; empty when the graph is another parser's.
    alignments: Mapping[str, Word] = field(default_factory=dict)
    #: The node of the main verb, or of what "is" says of the subject; below any modal.
    predicate: str | None = None

    @property
    def text(self) -> str:
        return self.sentence.text

    @cached_property
    def clause(self) -> MainClause:
        clause = None if self.doubt else MainClause.of(self.sentence.roots[0])
        if clause is None:
            raise Declined(self.doubt or "no main verb with a subject was found")
        return clause

    @cached_property
    def scope(self) -> Scope:
        return scope_of(self.sentence, self.clause)

    def node_of(self, word: Word) -> str | None:
        return next((node for node, aligned in self.alignments.items() if aligned is word), None)


class EmbeddedParser:
    """Remembers its latest parses: claims share evidence, and several steps read each claim."""

    def __init__(self, pipeline: Path) -> None:
        self._analyzer = Analyzer(pipeline)
        self._recent: dict[tuple[str, Clues], Parse] = {}

    def parse(self, texts: Sequence[str], clues: Sequence[Clues] | None = None) -> list[Parse]:
        """A parse of each text. *clues* from its evidence help to find the names in it."""
        tidy = (" ".join(text.split()) for text in texts)
        keys = list(zip(tidy, clues or [Clues()] * len(texts), strict=True))
        parses = {key: parse for key in keys if (parse := self._recent.pop(key, None))}
        if new := [key for key in dict.fromkeys(keys) if key not in parses]:
            fitting = [text if _fits(text) else "" for text, _ in new]
            sentences = self._analyzer.analyze(fitting, [clue for _, clue in new])
            parses |= {key: _parse(key[0], each) for key, each in zip(new, sentences, strict=True)}
        self._recent |= parses
        for oldest in list(self._recent)[:-_MOST_PARSES_REMEMBERED]:
            self._recent.pop(oldest, None)
        return [parses[key] for key in keys]


def _fits(text: str) -> bool:
    return len(text) <= MOST_CHARACTERS and text.count(" ") < MOST_WORDS


def _parse(text: str, sentence: Sentence) -> Parse:
    if not _fits(text):
        doubt = f"the text is longer than {MOST_WORDS} words or {MOST_CHARACTERS} characters"
        return Parse(Sentence(text, ()), graph_of("(a / amr-empty)"), doubt)
    builder = GraphBuilder(sentence)
    graph = builder.build()
    predicate = builder.predicates.get(sentence.roots[0]) if sentence.words else None
    return Parse(sentence, graph, doubt_about(sentence), builder.alignments, predicate)
