"""An English clause in parts, with the changes that need its verb group rebuilt."""

from dataclasses import dataclass, replace
from typing import Self

from adversem_core.amr.declined import Declined
from adversem_core.amr.english import inflect, joined

_DO = {"VBD": "did", "VBZ": "does", "VBP": "do"}
_CONTRACTED = {"can": "can't", "will": "won't"}
_NEVER_CONTRACTED = frozenset({"am", "may", "might", "shall", "ought", "need"})


@dataclass(frozen=True, slots=True)
class Verb:
    """The word that carries a clause's tense."""

    form: str
    lemma: str
    tag: str
    is_auxiliary: bool

    @classmethod
    def modal(cls, form: str) -> Self:
        return cls(form, form, "MD", is_auxiliary=True)

    @classmethod
    def of(
        cls, lemma: str, *, past: bool = False, plural: bool = False, auxiliary: bool = False
    ) -> Self:
        tag = "VBD" if past else "VBP" if plural else "VBZ"
        if lemma == "be":
            form = ("was", "were")[plural] if past else ("is", "are")[plural]
            return cls(form, lemma, tag, is_auxiliary=True)
        return cls(inflect(lemma, tag), lemma, tag, auxiliary)


@dataclass(frozen=True, slots=True)
class Clause:
    """`opening subject [adverb] verb [adverb] [negator] rest`; with no verb, an indivisible text.

    >>> built = Clause("the council", Verb.of("build", past=True), "a bridge")
    >>> print(built.negated(contract=True), "|", built.with_modal("might"))
    the council didn't build a bridge | the council might have built a bridge
    >>> print(built.negated().affirmed(), "|", built.question())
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
            return joined(self.opening, self.subject, self.rest)
        if self.is_question:
            parts = (self.verb.form, self.subject, self.before_verb, self.after_verb, self.negator)
            return joined(self.opening, *parts, self.rest)
        return joined(self.opening, self.subject, self.predicate)

    @property
    def predicate(self) -> str:
        verb = self._finite()
        if not verb.is_auxiliary:
            return joined(self.before_verb, self.negator, verb.form, self.rest)
        if self.negator == "n't" and verb.form not in _NEVER_CONTRACTED:
            contracted = _CONTRACTED.get(verb.form, f"{verb.form}n't")
            return joined(self.before_verb, self.after_verb, contracted, self.rest)
        negator = "not" if self.negator == "n't" else self.negator
        if (verb.form, negator) == ("can", "not"):
            return joined(self.before_verb, self.after_verb, "cannot", self.rest)
        return joined(self.before_verb, verb.form, self.after_verb, negator, self.rest)

    def _finite(self) -> Verb:
        if self.verb is None:
            raise Declined("the claim has no single main verb to change")
        return self.verb

    def with_auxiliary(self) -> Self:
        """Do-support: "built" becomes "did build"."""
        verb = self._finite()
        if verb.is_auxiliary:
            return self
        do = Verb(_DO[verb.tag], "do", verb.tag, is_auxiliary=True)
        return replace(self, verb=do, rest=joined(verb.lemma, self.rest))

    def negated(self, negator: str = "not", contract: bool = False) -> Self:
        if self.negator:
            raise Declined("the claim is already negated")
        if negator != "not":  # "never" and "in no way" need no "do"
            self._finite()
            return replace(self, negator=negator)
        return replace(self.with_auxiliary(), negator="n't" if contract else "not")

    def affirmed(self) -> Self:
        verb = self._finite()
        plain = replace(self, negator="")
        if verb.lemma != "do" or not verb.is_auxiliary:
            return plain
        lemma, rest = self._first_of_rest()
        main = Verb(inflect(lemma, verb.tag), lemma, verb.tag, is_auxiliary=False)
        adverbs = joined(self.before_verb, self.after_verb)
        return replace(plain, verb=main, rest=rest, before_verb=adverbs, after_verb="")

    def with_adverb(self, adverb: str) -> Self:
        verb = self._finite()
        if verb.is_auxiliary and verb.lemma != "do":
            return replace(self, after_verb=joined(adverb, self.after_verb))
        return replace(self, before_verb=joined(adverb, self.before_verb))

    def with_modal(self, modal: str) -> Self:
        verb = self._finite()
        negator = "not" if self.negator == "n't" else self.negator
        if verb.form == "will":  # only the tense, which the new modal carries as well
            return replace(self, verb=Verb.modal(modal), negator=negator)
        if verb.tag == "MD":
            raise Declined("the claim already has a modal verb")
        lemma, rest = verb.lemma, self.rest
        if verb.lemma == "do" and verb.is_auxiliary:
            lemma, rest = self._first_of_rest()
        is_perfect = verb.lemma == "have" and verb.is_auxiliary
        verbs = f"have {inflect(lemma, 'VBN')}" if verb.tag == "VBD" and not is_perfect else lemma
        adverbs = joined(self.before_verb, self.after_verb)
        changed = replace(self, verb=Verb.modal(modal), rest=joined(verbs, rest), negator=negator)
        return replace(changed, before_verb="", after_verb=adverbs)

    def question(self) -> Self:
        return replace(self.with_auxiliary(), is_question=True)

    def opened_by(self, words: str) -> Self:
        return replace(self, opening=joined(f"{words},", self.opening))

    def followed_by(self, words: str) -> Self:
        return replace(self, rest=joined(self.rest, words))

    def _first_of_rest(self) -> tuple[str, str]:
        """The bare verb after "do", and what follows it."""
        end = next((i for i, mark in enumerate(self.rest) if mark in " ,;"), len(self.rest))
        return self.rest[:end], self.rest[end:].strip()
