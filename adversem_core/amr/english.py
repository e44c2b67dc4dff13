"""Word forms: inflection, articles and pronoun case."""

import re
from functools import lru_cache

SUBJECT_PRONOUNS = {"me": "I", "him": "he", "her": "she", "us": "we", "them": "they"}
OBJECT_PRONOUNS = {subject.lower(): object_ for object_, subject in SUBJECT_PRONOUNS.items()}

_VOWEL_SOUND = re.compile(
    r"(?i:(?!eu|ewe|on(c?e)\b|u[bcfklrstv][aeiou]|uni(?![dmn])|ukr|ugand)[aeiou]"
    r"|heir|hono|hones|hour)|8|1[18](\d\d)?(?!\d)|[AEFHILMNORSX](?=[A-Z.-]|\b)"
)
_SPOKEN_AS_YOU = re.compile(r"U(?=[A-Z.-]|\b)")
# Where the library's first choice belongs to a rarer verb of the same spelling.
_USUAL_FORMS = {("bear", "VBN"): "born", ("be", "VBN"): "been", ("get", "VBN"): "got"}
_MOST_WORDS_REMEMBERED = 20_000


def words(text: str) -> frozenset[str]:
    """A set of words from a space-separated list, which reads better than a literal."""
    return frozenset(text.split())


@lru_cache(_MOST_WORDS_REMEMBERED)
def inflect(lemma: str, tag: str) -> str:
    """
    >>> inflect("build", "VBD"), inflect("write", "VBN"), inflect("insider", "NNS")
    ('built', 'written', 'insiders')
    """
    import lemminflect

    forms = lemminflect.getInflection(lemma, tag)
    return _USUAL_FORMS.get((lemma, tag)) or (str(forms[0]) if forms else lemma)


@lru_cache(_MOST_WORDS_REMEMBERED)
def verb_lemma(form: str, tag: str) -> str | None:
    """The verb of which *form* is the *tag* form, if the dictionary has one.

    >>> verb_lemma("found", "VBD"), verb_lemma("founded", "VBD"), verb_lemma("film", "VBD")
    ('find', 'found', None)
    """
    import lemminflect

    prefix, hyphen, stem = form.lower().rpartition("-")
    for lemma in lemminflect.getAllLemmas(stem, "VERB").get("VERB", ()):
        if stem in lemminflect.getInflection(lemma, tag, inflect_oov=False):
            return f"{prefix}{hyphen}{lemma}"
    return None


@lru_cache(_MOST_WORDS_REMEMBERED)
def is_dictionary_word(word: str) -> bool:
    import lemminflect

    return bool(lemminflect.getAllLemmas(word.lower()))


def article_for(phrase: str) -> str:
    """
    >>> [article_for(p) for p in ("hour", "European", "8-bit game", "MBA", "UK firm", "1980 film")]
    ['an', 'a', 'an', 'an', 'a', 'a']
    """
    phrase = phrase.lstrip("\"'“‘(")
    return "an" if _VOWEL_SOUND.match(phrase) and not _SPOKEN_AS_YOU.match(phrase) else "a"


def capitalised(text: str) -> str:
    """*text* as the start of a sentence; names such as "iPhone" keep their spelling."""
    return text if re.match(r"[a-z]+[A-Z]", text) else text[:1].upper() + text[1:]


def joined(*parts: str | None) -> str:
    """The parts that are not empty, with a space between, but none before a comma."""
    text = ""
    for part in filter(None, parts):
        text += part if not text or part[0] in ",;" else f" {part}"
    return text
