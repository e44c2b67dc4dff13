"""Whether an edit to one sentence leaves a pronoun in the next with what it stood for."""

import re
from itertools import dropwhile

from adversem_core.attacks.evidence.nouns import PERSON_NOUNS
from adversem_core.labels import Relation
from adversem_core.records import Variant
from adversem_core.semantics.english import verb_lemma, words

_PERSONAL = words("he him his she her hers")
_PLURAL = words("they them their theirs these those both")
_IMPERSONAL = _PLURAL | words("it its this such there then same former latter")
#: Words that no pronoun stands for.
_NO_ANTECEDENTS = words(
    "a an the all some many most every is are was were be been being has have had do does did may "
    "might must can could will would of in on at by to for from with and but that who which than "
    "more less fewer over under least perhaps probably sometimes often still again also already year"
)
_NO_POINTER = re.compile(r"\bsuch as\b|\bthere (?:is|are|was|were|has|have)\b")
_INTRODUCTION = re.compile(r"(?<!\bis )(?<!\bwas )(?<!\bas )\ban? \w", re.IGNORECASE)


def broken_pronoun(sentence: str, variant: Variant, following: str) -> str | None:
    """The pronoun, if the edit may have taken away its antecedent or given it a rival."""
    following = _NO_POINTER.sub("", re.sub(r"^(that|so|neither|nor)\b", "this", following.lower()))
    later: list[str] = re.findall(r"[a-z]+", following)
    impersonal = next((word for word in later if word in _IMPERSONAL), None)
    if variant.relation in (Relation.CONTRARY, Relation.CONTRADICTORY):
        # "Ann did not build a mill. It is red."
        return impersonal if _INTRODUCTION.search(sentence) else None
    is_alias = variant.relation is Relation.EQUIVALENT and variant.grounding is not None
    if variant.relation is Relation.UNKNOWN or is_alias:
        return None
    old, new = _content(sentence), _content(variant.text or sentence)
    known = set(map(_key, old))
    # An opening such as "Speaking of art" is no rival, but "Experts confirm that" is one for "they".
    rest = list(dropwhile(lambda word: _key(word) not in known, new))
    if any(word.endswith("s") and word != "seems" for word in new[: len(new) - len(rest)]):
        if plural := next((w for w in (*sentence.lower().split(), *later) if w in _PLURAL), None):
            return plural
    if impersonal and list(map(_key, old)) != list(map(_key, rest)):
        return impersonal
    people = {_key(w) for w in (*old, *rest) if w[0].isupper() or w in PERSON_NOUNS}
    before, after = ([key for key in map(_key, each) if key in people] for each in (old, rest))
    return None if before == after else next((word for word in later if word in _PERSONAL), None)


def _content(text: str) -> list[str]:
    return [
        word for word in re.findall(r"[^\W\d]{2,}", text) if word.lower() not in _NO_ANTECEDENTS
    ]


def _key(word: str) -> str:
    """The same for "wrote" and "written", since a modal changes the verb's form."""
    lemmas = (verb_lemma(word, tag) for tag in ("VBD", "VBN", "VBZ"))
    return next(filter(None, lemmas), word.lower())
