"""The source sentence's words, with those that an edit has rewritten or dropped."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from adversem_core.amr.english import article_for, capitalised
from adversem_core.amr.syntax.clauses import MainClause
from adversem_core.amr.syntax.words import Kind, Sentence, Word, phrase_of
from adversem_core.amr.verbalizer.clause import Clause, Verb

_FULL_FORMS = {"ca": "can", "wo": "will", "sha": "shall", "'ll": "will", "'m": "am", "'re": "are"}
_EMPHATICS = frozenset({"definitely", "certainly", "really", "actually", "also", "still"})


class Surface:
    def __init__(self, sentence: Sentence) -> None:
        self._sentence = sentence
        self._rewritten: dict[Word, str] = {}
        last = sentence.words[-1]
        has_stop = last.text in {".", "!"}
        #: The sentence's words, less its final stop.
        self.words = list(sentence.words[:-1] if has_stop else sentence.words)
        self._stop = last.text if has_stop else "." if last.text.endswith(".") else ""
        self._free_quoted_stop()
        first = self.words[0]
        if first.kind is not Kind.DATE and not first.is_name and first.text != "I":
            is_proper = first.entity in {"NORP", "LANGUAGE"} or first.tag.startswith("NNP")
            if not is_proper and first.text[1:] == first.text[1:].lower():
                self._rewritten[first] = first.text.lower()

    def _free_quoted_stop(self) -> None:
        """Take the stop out of a closing quotation, so that words can follow it."""
        if self._stop or not self._sentence.text.endswith(('."', ".”")):
            return
        self._stop, last = ".", self.words[-1]
        if last.is_name:
            self._rewritten[last] = last.text[:-2] + last.text[-1]
        elif self.words[-2].text == ".":
            self._rewritten[self.words[-2]] = ""

    def rewrite(self, word: Word, text: str) -> None:
        self._rewritten[word] = text
        article = self._sentence.before(word)
        if text and article is not None and article.lower in {"a", "an"}:
            self._rewritten[article] = article_for(text)

    def drop(self, words: Iterable[Word]) -> None:
        self._rewritten.update(dict.fromkeys(words, ""))

    def drop_aside(self, head: Word) -> None:
        """Drop a phrase with the commas or brackets that set it off."""
        phrase = phrase_of(head)
        self.drop(phrase)
        before, after = self._sentence.before(phrase[0]), self._sentence.after(phrase[-1])
        if head.head is not None and head.head.dep == "appos" and after and after.text == ",":
            after = None  # it also closes the apposition around this phrase
        if before is None or before.text in {",", "("}:
            self.drop(w for w in (before, after) if w is not None and w.text in {",", "(", ")"})

    def say(self, words: Iterable[Word]) -> str:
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

    def phrase(self, head: Word) -> str:
        return self.say(phrase_of(head))

    def clause(self, main: MainClause) -> Clause:
        """The main clause in parts; as one text if several verbs share it."""
        opening, finite = main.subject.subtree()[0].index, main.finite.index
        edges = (self._sentence.before(self.words[opening]), self._sentence.before(main.finite))
        if main.is_coordinated or any(word and word.text in "('‘" for word in edges):
            return Clause(self.say(self.words))
        adverbs = finite
        while self.words[adverbs - 1].head is main.verb and self.words[adverbs - 1].tag[:2] == "RB":
            adverbs -= 1
        rest = finite + 1
        if main.negator is not None and main.negator.index > finite:
            rest = main.negator.index + 1
        before, after = self.words[adverbs:finite], self.words[finite + 1 : rest]
        clause = Clause(
            opening=self.say(self.words[:opening]),
            subject=self.say(self.words[opening:adverbs]),
            before_verb=self.say(word for word in before if word is not main.negator),
            verb=self._verb(main),
            after_verb=self.say(word for word in after if word is not main.negator),
            negator=main.negator.lower if main.negator else "",
            rest=self.say(self.words[rest:]),
        )
        if main.finite.lemma == "do" and main.finite is not main.verb:
            # Keep the bare verb first in the rest, where a change of the verb group looks for it.
            between = self.say(self.words[rest : main.verb.index])
            adverb = " ".join(filter(None, (clause.after_verb, between)))
            if not between or between in _EMPHATICS | {"ever"} or not clause.negator:
                return replace(
                    clause, after_verb=adverb, rest=self.say(self.words[main.verb.index :])
                )
            return Clause(self.say(self.words))
        return clause

    def _verb(self, main: MainClause) -> Verb:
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

    def sentence(self, body: str, mark: str | None = None) -> str:
        """*body* with a capital, and the source's own final stop unless *mark* replaces it."""
        first = self.words[0].text
        opening = body if body.startswith(first) and self.words[0].is_name else capitalised(body)
        stop = self._stop if mark is None else mark
        return opening if stop == "." and opening.endswith(".") else opening + stop


def with_replaced(sentence: Sentence, replacements: Mapping[Word, str]) -> str:
    surface = Surface(sentence)
    for word, text in replacements.items():
        surface.rewrite(word, text)
    return surface.sentence(surface.say(surface.words))
