"""The embedded labeller: roles and triples from the analysis that the embedded parser builds on."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from adversem_core.amr.parser import MOST_CHARACTERS, MOST_WORDS
from adversem_core.amr.syntax.analyzer import Analyzer
from adversem_core.amr.syntax.clues import Clues
from adversem_core.amr.syntax.words import Sentence
from adversem_core.srl.arguments import arguments_of
from adversem_core.srl.phrases import in_order, phrase, spans
from adversem_core.srl.predicates import Predicate, predicates_in
from adversem_core.srl.propositions import VERB, Annotation, Proposition, moved
from adversem_core.srl.triples import triples_in
from adversem_core.text.sentences import sentence_spans

#: Gives None for a sentence that is too long for it.
RoleFinder = Callable[[Sentence], list[Proposition] | None]


def propositions_of(sentence: Sentence) -> list[Proposition]:
    """The role labels of each predicate of a parsed sentence, in the order of their verbs."""
    return [_proposition(predicate) for predicate in predicates_in(sentence)]


def _proposition(predicate: Predicate) -> Proposition:
    verb, roles = predicate.verb, arguments_of(predicate)
    apart = {verb, *roles, *verb.ancestors()}
    found = [span for top, role in roles.items() for span in spans(role, phrase(top, apart))]
    return in_order([*spans(VERB, [verb]), *found])


class SentenceLabeller:
    """Annotates texts a sentence at a time. *find_roles* may replace the rules for roles."""

    def __init__(self, pipeline: Path, find_roles: RoleFinder = propositions_of) -> None:
        self._analyzer, self._find_roles = Analyzer(pipeline), find_roles

    def __call__(self, texts: Sequence[str]) -> list[Annotation]:
        pieces = [
            [(start, re.sub(r"\s", " ", text[start:end])) for start, end in sentence_spans(text)]
            for text in texts
        ]
        fitting = list({piece: None for each in pieces for _, piece in each if _fits(piece)})
        sentences = self._analyzer.analyze(fitting, [Clues()] * len(fitting))
        roles = dict(zip(fitting, map(self._find_roles, sentences), strict=True))
        triples = dict(zip(fitting, map(triples_in, sentences), strict=True))
        return [
            Annotation(
                tuple(p for start, piece in each for p in moved(roles.get(piece) or (), start)),
                tuple(p for start, piece in each for p in moved(triples.get(piece, ()), start)),
                skipped=sum(roles.get(piece) is None for _, piece in each),
            )
            for each in pieces
        ]


def _fits(sentence: str) -> bool:
    """FEVER sets punctuation apart with spaces, so that is not counted among the words."""
    return len(sentence) <= MOST_CHARACTERS and len(re.findall(r"\w\S*", sentence)) <= MOST_WORDS
