"""The state of one verbalization: its hints, its words, and the changes yet to be realized."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from adversem_core.amr.declined import Declined
from adversem_core.amr.english import capitalise_first, choose_article, inflect, join_words
from adversem_core.amr.graphs import INSTANCE, Amr, Triple, strip_sense
from adversem_core.amr.parser import Parse
from adversem_core.amr.syntax.clauses import MainClause
from adversem_core.amr.syntax.words import Kind, ParsedSentence, Word, get_phrase
from adversem_core.amr.verbalizer.clause import Clause, Verb

Focus = Literal["voice", "fronting", "cleft", "inversion"]


@dataclass(frozen=True, slots=True)
class Hints:
    """Choices of wording that AMR leaves open, and that an edit may settle."""

    #: The word or words for a new node, where its concept allows several: "might", "in no way".
    words: str | None = None
    #: Contract a negation: "isn't".
    contract: bool = False
    #: Where added material goes: before the clause, inside it, or after it.
    place: Literal["before", "inside", "after"] = "after"
    #: How a new top is brought into focus.
    focus: Focus = "voice"
    #: A new copula is "was".
    past: bool = False
    #: A new relative clause is about a person.
    person: bool = False


_FULL_FORMS = {"ca": "can", "wo": "will", "sha": "shall", "'ll": "will", "'m": "am", "'re": "are"}
_EMPHATICS = frozenset({"definitely", "certainly", "really", "actually", "also", "still"})


class Surface:
    """The source sentence's words, with those that an edit has rewritten or dropped."""

    def __init__(self, sentence: ParsedSentence) -> None:
        self._sentence = sentence
        self._rewritten: dict[Word, str] = {}
        last = sentence.words[-1]
        has_stop = last.text in {".", "!"}
        #: The sentence's words, without its final full stop.
        self.words = list(sentence.words[:-1] if has_stop else sentence.words)
        self._stop = last.text if has_stop else "." if last.text.endswith(".") else ""
        self._free_quoted_stop()
        first = self.words[0]
        if first.kind is not Kind.DATE and not first.is_name and first.text != "I":
            is_proper = first.entity in {"NORP", "LANGUAGE"} or first.tag.startswith("NNP")
            if not is_proper and first.text[1:] == first.text[1:].lower():
                self._rewritten[first] = first.text.lower()

    def _free_quoted_stop(self) -> None:
        """Move the full stop out of a closing quotation, so that words can follow it."""
        if self._stop or not self._sentence.text.endswith(('."', ".”")):
            return
        self._stop, last = ".", self.words[-1]
        if last.is_name:
            self._rewritten[last] = last.text[:-2] + last.text[-1]
        elif self.words[-2].text == ".":
            self._rewritten[self.words[-2]] = ""

    def rewrite(self, word: Word, text: str) -> None:
        """Replace *word* with *text*, and make an "a" or "an" before it agree."""
        self._rewritten[word] = text
        article = self._sentence.get_previous(word)
        if text and article is not None and article.lower in {"a", "an"}:
            self._rewritten[article] = choose_article(text)

    def drop(self, words: Iterable[Word]) -> None:
        """Leave *words* out of the sentence."""
        self._rewritten.update(dict.fromkeys(words, ""))

    def drop_aside(self, head: Word) -> None:
        """Drop a phrase with the commas or brackets that set it off."""
        phrase = get_phrase(head)
        self.drop(phrase)
        before, after = self._sentence.get_previous(phrase[0]), self._sentence.get_next(phrase[-1])
        if head.head is not None and head.head.dep == "appos" and after and after.text == ",":
            after = None  # it also closes the apposition around this phrase
        if before is None or before.text in {",", "("}:
            self.drop(w for w in (before, after) if w is not None and w.text in {",", "(", ")"})

    def render(self, words: Iterable[Word]) -> str:
        """Return the current text of *words*, spaced as in the source."""
        text, previous = "", None
        for word in words:
            if written := self._rewritten.get(word, word.text):
                text += f" {written}" if previous and self._is_spaced(previous, word) else written
                previous = word
        return text

    def _is_spaced(self, previous: Word, word: Word) -> bool:
        if word.index == previous.index + 1:
            was_mark = word.is_punctuation and self._rewritten.get(word, "")[:1].isalpha()
            return word.start > previous.end or was_mark
        is_glued = word.is_punctuation and self._sentence.text[word.start - 1] != " "
        return not is_glued

    def render_phrase(self, head: Word) -> str:
        """Return the current text of the phrase under *head*."""
        return self.render(get_phrase(head))

    def to_clause(self, main: MainClause) -> Clause:
        """Split the main clause into parts; it stays one text if several verbs share it."""
        opening, finite = main.subject.get_subtree()[0].index, main.finite.index
        edges = map(self._sentence.get_previous, (self.words[opening], main.finite))
        if main.is_coordinated or any(word and word.text in "('‘" for word in edges):
            return Clause(self.render(self.words))
        adverbs = finite
        while self.words[adverbs - 1].head is main.verb and self.words[adverbs - 1].tag[:2] == "RB":
            adverbs -= 1
        rest = finite + 1
        if main.negator is not None and main.negator.index > finite:
            rest = main.negator.index + 1
        before, after = self.words[adverbs:finite], self.words[finite + 1 : rest]
        clause = Clause(
            opening=self.render(self.words[:opening]),
            subject=self.render(self.words[opening:adverbs]),
            before_verb=self.render(word for word in before if word is not main.negator),
            verb=self._build_verb(main),
            after_verb=self.render(word for word in after if word is not main.negator),
            negator=main.negator.lower if main.negator else "",
            rest=self.render(self.words[rest:]),
        )
        if main.finite.lemma == "do" and main.finite is not main.verb:
            # Keep the bare verb first in the rest, where a change of the verb group looks for it.
            between = self.render(self.words[rest : main.verb.index])
            adverb = " ".join(filter(None, (clause.after_verb, between)))
            if not between or between in _EMPHATICS | {"ever"} or not clause.negator:
                return replace(
                    clause, after_verb=adverb, rest=self.render(self.words[main.verb.index :])
                )
            return Clause(self.render(self.words))
        return clause

    def _build_verb(self, main: MainClause) -> Verb:
        finite = main.finite
        form = self._rewritten.get(finite) or _FULL_FORMS.get(finite.lower, finite.lower)
        lemma = finite.lemma
        if form in {"'s", "'ve", "'d"}:
            is_perfect = main.verb.tag == "VBN" and finite.dep == "aux"
            form = {
                "'s": "has" if is_perfect else "is",
                "'d": "had" if is_perfect else "would",
            }.get(form, "have")
            lemma = {"is": "be", "would": "would"}.get(form, "have")
        is_auxiliary = lemma == "be" or (finite is not main.verb and lemma != "get")
        return Verb(form, lemma, finite.tag, is_auxiliary)

    def punctuate(self, body: str, mark: str | None = None) -> str:
        """Capitalise *body*, and end it with *mark* or else the source's final punctuation."""
        first = self.words[0].text
        opening = (
            body if body.startswith(first) and self.words[0].is_name else capitalise_first(body)
        )
        stop = self._stop if mark is None else mark
        return opening if stop == "." and opening.endswith(".") else opening + stop


def substitute_words(sentence: ParsedSentence, replacements: Mapping[Word, str]) -> str:
    """Return the sentence with some words replaced, and its articles and capital adjusted."""
    surface = Surface(sentence)
    for word, text in replacements.items():
        surface.rewrite(word, text)
    return surface.punctuate(surface.render(surface.words))


class Draft:
    """Tracks the triples that an edit has `added` and `removed`.

    Code that realizes a change takes it from those sets. None may be left at the end.
    """

    def __init__(self, source: Parse, edited: Amr, hints: Hints) -> None:
        self.source, self.old, self.new, self.hints = source, source.graph, edited, hints
        self.main = source.clause
        self.surface = Surface(source.sentence)
        old, new = set(self.old.facts), set(edited.facts)
        self.added, self.removed = new - old, old - new

    def is_new(self, node: str) -> bool:
        """Return whether the edit added *node*."""
        return node not in self.old.concepts

    def get_word(self, node: str) -> Word:
        """Return the source word aligned to *node*, or decline if there is none."""
        if node not in self.source.alignments:
            raise make_decline(f"no word is aligned to {node}")
        return self.source.alignments[node]

    def take(self, triple: Triple) -> bool:
        """Mark an added or removed triple as realized, and return whether it was pending."""
        pending = self.added if triple in self.added else self.removed
        is_pending = triple in pending
        pending.discard(triple)
        return is_pending

    def take_new(self, node: str) -> str:
        """Mark a new node as realized, and return its concept."""
        self.take((node, INSTANCE, self.new.concepts[node]))
        return self.new.concepts[node]

    def take_role(self, node: str, role: str) -> str | None:
        """Mark an added role of *node* as realized, and return its value; None if there is none."""
        for name, value in self.new.roles(node):
            if name == role and self.take((node, role, value)):
                return value
        return None

    def take_branch(self, node: str) -> None:
        """Mark a new node, and all the new nodes connected to it, as realized."""
        branch = self.new.find_reachable(node, avoiding=self.old.concepts)
        self.added -= {triple for triple in self.added if triple[0] in branch}

    def take_removal(self, node: str) -> None:
        """Mark the removal of an old node and of its edges as realized."""
        self.removed -= {
            t for t in self.removed if node == t[0] or (node == t[2] and t[1] != INSTANCE)
        }

    def realize_noun(self, node: str, plural: bool = False) -> str:
        """Return the words of a new noun: its name, or its modifiers and its concept."""
        if name := self.new.get_name(node):
            self.take_branch(node)
            return name
        noun = strip_sense(self.take_new(node)).replace("-", " ")
        modifier = self.take_role(node, ":mod")
        head = ("people" if noun == "person" else inflect(noun, "NNS")) if plural else noun
        return join_words(self.realize_noun(modifier) if modifier else None, head)

    def finish(self) -> None:
        """Decline if any change to the graph has not been realized."""
        if unworded := self.added | self.removed:
            raise make_decline("; ".join(" ".join(triple) for triple in sorted(unworded)))


def make_decline(detail: str) -> Declined:
    """Return the `Declined` for an edit that cannot be realized in this sentence."""
    return Declined("the edit cannot be worded in this sentence", detail)


def require(condition: object, otherwise: str) -> None:
    """Decline, with *otherwise* as the detail, unless *condition* holds."""
    if not condition:
        raise make_decline(otherwise)
