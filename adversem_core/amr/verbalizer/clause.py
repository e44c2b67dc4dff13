"""An English clause in parts, with the changes that need its verb group rebuilt."""

from dataclasses import dataclass, replace
from typing import Self

from adversem_core.amr.declined import Declined
from adversem_core.amr.english import inflect, join_words

_DO = {"VBD": "did", "VBZ": "does", "VBP": "do"}
_CONTRACTED = {"can": "can't", "will": "won't"}
_NEVER_CONTRACTED = frozenset({"am", "may", "might", "shall", "ought", "need"})


@dataclass(frozen=True, slots=True)
class Verb:
    """The finite verb: the word that carries a clause's tense."""

    form: str
    lemma: str
    tag: str
    is_auxiliary: bool

    @classmethod
    def from_modal(cls, form: str) -> Self:
        """Return a modal auxiliary, such as "might"."""
        return cls(form, form, "MD", is_auxiliary=True)

    @classmethod
    def from_lemma(
        cls, lemma: str, *, past: bool = False, plural: bool = False, auxiliary: bool = False
    ) -> Self:
        """Inflect *lemma* for tense and number, in the third person."""
        tag = "VBD" if past else "VBP" if plural else "VBZ"
        if lemma == "be":
            form = ("was", "were")[plural] if past else ("is", "are")[plural]
            return cls(form, lemma, tag, is_auxiliary=True)
        return cls(inflect(lemma, tag), lemma, tag, auxiliary)


@dataclass(frozen=True, slots=True)
class Clause:
    """A clause as `opening subject [adverb] verb [adverb] [negator] rest`.

    With no verb it is an indivisible text. Its methods return new clauses.

    >>> built = Clause("the council", Verb.from_lemma("build", past=True), "a bridge")
    >>> print(built.negate(contract=True), "|", built.add_modal("might"))
    the council didn't build a bridge | the council might have built a bridge
    >>> print(built.negate().affirm(), "|", built.to_question())
    the council built a bridge | did the council build a bridge
    """

    subject: str
    verb: Verb | None = None
    rest: str = ""
    opening: str = ""
    before_verb: str = ""
    after_verb: str = ""
    negator: str = ""
    is_question: bool = False

    def __str__(self) -> str:
        if self.verb is None:
            return join_words(self.opening, self.subject, self.rest)
        if self.is_question:
            parts = (self.verb.form, self.subject, self.before_verb, self.after_verb, self.negator)
            return join_words(self.opening, *parts, self.rest)
        return join_words(self.opening, self.subject, self.predicate)

    @property
    def predicate(self) -> str:
        verb = self._require_verb()
        if not verb.is_auxiliary:
            return join_words(self.before_verb, self.negator, verb.form, self.rest)
        if self.negator == "n't" and verb.form not in _NEVER_CONTRACTED:
            contracted = _CONTRACTED.get(verb.form, f"{verb.form}n't")
            return join_words(self.before_verb, self.after_verb, contracted, self.rest)
        negator = "not" if self.negator == "n't" else self.negator
        if (verb.form, negator) == ("can", "not"):
            return join_words(self.before_verb, self.after_verb, "cannot", self.rest)
        return join_words(self.before_verb, verb.form, self.after_verb, negator, self.rest)

    def _require_verb(self) -> Verb:
        if self.verb is None:
            raise Declined("the claim has no single main verb to change")
        return self.verb

    def _add_do_support(self) -> Self:
        """Turn "built" into "did build". A clause that has an auxiliary stays as it is."""
        verb = self._require_verb()
        if verb.is_auxiliary:
            return self
        do = Verb(_DO[verb.tag], "do", verb.tag, is_auxiliary=True)
        return replace(self, verb=do, rest=join_words(verb.lemma, self.rest))

    def negate(self, negator: str = "not", contract: bool = False) -> Self:
        """Negate the verb, with do-support if needed, or decline if it is negated already."""
        if self.negator:
            raise Declined("the claim is already negated")
        if negator != "not":  # "never" and "in no way" need no "do"
            self._require_verb()
            return replace(self, negator=negator)
        return replace(self._add_do_support(), negator="n't" if contract else "not")

    def affirm(self) -> Self:
        """Remove the negator, and any do-support with it."""
        verb = self._require_verb()
        plain = replace(self, negator="")
        if verb.lemma != "do" or not verb.is_auxiliary:
            return plain
        lemma, rest = self._split_bare_verb()
        main = Verb(inflect(lemma, verb.tag), lemma, verb.tag, is_auxiliary=False)
        adverbs = join_words(self.before_verb, self.after_verb)
        return replace(plain, verb=main, rest=rest, before_verb=adverbs, after_verb="")

    def add_adverb(self, adverb: str) -> Self:
        """Put *adverb* after an auxiliary other than "do", or else before the verb."""
        verb = self._require_verb()
        if verb.is_auxiliary and verb.lemma != "do":
            return replace(self, after_verb=join_words(adverb, self.after_verb))
        return replace(self, before_verb=join_words(adverb, self.before_verb))

    def add_modal(self, modal: str) -> Self:
        """Put the verb under *modal*, or decline if it has a modal other than "will"."""
        verb = self._require_verb()
        negator = "not" if self.negator == "n't" else self.negator
        if verb.form == "will":  # only the tense, which the new modal carries as well
            return replace(self, verb=Verb.from_modal(modal), negator=negator)
        if verb.tag == "MD":
            raise Declined("the claim already has a modal verb")
        lemma, rest = verb.lemma, self.rest
        if verb.lemma == "do" and verb.is_auxiliary:
            lemma, rest = self._split_bare_verb()
        is_perfect = verb.lemma == "have" and verb.is_auxiliary
        verbs = f"have {inflect(lemma, 'VBN')}" if verb.tag == "VBD" and not is_perfect else lemma
        adverbs = join_words(self.before_verb, self.after_verb)
        changed = replace(
            self, verb=Verb.from_modal(modal), rest=join_words(verbs, rest), negator=negator
        )
        return replace(changed, before_verb="", after_verb=adverbs)

    def to_question(self) -> Self:
        """Return the yes-no question, formed by subject-auxiliary inversion."""
        return replace(self._add_do_support(), is_question=True)

    def prepend(self, words: str) -> Self:
        """Put *words* and a comma before the clause."""
        return replace(self, opening=join_words(f"{words},", self.opening))

    def append(self, words: str) -> Self:
        """Put *words* at the end of the clause."""
        return replace(self, rest=join_words(self.rest, words))

    def _split_bare_verb(self) -> tuple[str, str]:
        """Return the bare verb after "do", and what follows it."""
        end = next((i for i, mark in enumerate(self.rest) if mark in " ,;"), len(self.rest))
        return self.rest[:end], self.rest[end:].strip()
