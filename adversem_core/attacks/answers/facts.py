"""Sentences of a context that can be said in an answer: made to stand alone, and shortened."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from adversem_core.amr.discourse.assertion import find_opening
from adversem_core.amr.english import (
    capitalise_first,
    find_word_classes,
    is_dictionary_word,
    to_word_set,
)
from adversem_core.amr.gazetteer import COUNTRY_BY_ADJECTIVE
from adversem_core.amr.parser import EmbeddedParser, Parse
from adversem_core.amr.syntax.clues import NameClues
from adversem_core.amr.syntax.words import Word, get_phrase, is_contiguous
from adversem_core.attacks.answers.context import Context, ContextSentence
from adversem_core.attacks.evidence.assertions import may_be_hearsay
from adversem_core.attacks.evidence.disputes import is_disputed
from adversem_core.text.markdown import strip_markup
from adversem_core.text.ranking import find_stems

_WANTED, _PARSED_AT_ONCE, _MAX_PARSED = 6, 8, 24
_NOT_PROSE = re.compile(
    r"[\"“”`:;*#@©^<>\[\]{}|=…•·\\_\n]|''|\.\.|//|www\.|(?:^| )['‘]|[a-z]\.[A-Z]|[a-z]{3}[A-Z\d]"
)
#: A page's title with no stop before its first sentence, which is sure only if that repeats it.
_RUN_IN_TITLE = re.compile(r"(?:[A-Z][\w-]+ ){1,6}(?=(?:The|It|An?|In) )")
_QUOTED_TERM = re.compile(r"[\"“](\w[\w'’-]*(?: [\w'’-]+){0,3})([,.]?)[\"”]")
_WE = re.compile(r"\b(?:[Ww]e|[Oo]ur|us)\b")
#: What these stand for lies outside the sentence, or is its writer.
_POINTS_OUTSIDE = re.compile(
    r"\b(?:I|[Mm]y|me)\b|(?i:\b(?:this|these|those|such(?! as)|here|above|below|"
    r"(?:days?|weeks?|months?|years?) (?:later|earlier)|(?:in|at|by) that|"
    r"following|former|latter|same|instead|again|another|otherwise|meanwhile|thus|though)\b"
    r"|^(?:and|that|both|others?|then|still|later|earlier|shortly|soon|since then|afterwards?|"
    r"each|neither|either|one)\b)"
)
_HEADING = re.compile(r"(?m)^\W*\w[^\n.!?]{0,60}\n")
_ASIDE = re.compile(r" ?\((?![^()]*\b(?:not|if|unless|only|except)\b)[^()]*\)")
_PERSONAL, _THIRD_PERSON = to_word_set("he she"), to_word_set("he she it they him them")


@dataclass(frozen=True, slots=True)
class Fact:
    """A sentence of the context, and the parse of what it says without its asides in brackets."""

    source: ContextSentence
    parse: Parse
    #: Whether its subject is like "the firm", which another sentence before it would give another meaning.
    leans: bool
    #: How many headings its passage has before it.
    section: int

    @property
    def subject(self) -> str:
        return self.parse.sentence.get_text(get_phrase(self.parse.clause.subject))

    def shorten(self) -> str:
        """Return it without the parts that commas set off, or else with its opening phrase last."""
        text = self.parse.text
        for start, end in sorted(_find_asides(self.parse), reverse=True):
            text = text[:start] + text[end:]
        if text == self.parse.text:
            text = _drop_second_clause(self.parse) or _move_opening(self.parse) or text
        return re.sub(r" also(?= \w)(?! known| called)", "", text)


def find_facts(context: Context, answer: str, parser: EmbeddedParser) -> list[Fact]:
    """Return a few facts of the context, those that share most words with *answer* first."""
    stems, sentences = set(find_stems(answer)), context.sentences
    texts = {
        n: text for n, each in enumerate(sentences) if (text := _read_prose(context, each, answer))
    }
    ranked = sorted(texts, key=lambda n: -len(sentences[n].stems & stems) / (len(texts[n]) + 150))
    ranked = [n for n in ranked if not _POINTS_OUTSIDE.search(texts[n])]
    # A writer's "we" is out of place in most answers, so it comes last.
    ranked.sort(key=lambda n: bool(_WE.search(texts[n]) and not _WE.search(answer)))
    del ranked[_MAX_PARSED:]
    facts: dict[str, Fact] = {}
    for start in range(0, len(ranked), _PARSED_AT_ONCE):
        group = ranked[start : start + _PARSED_AT_ONCE]
        found = []
        for n, parse in zip(group, parser.parse([texts[n] for n in group]), strict=True):
            if not parse.doubt and parse.clause.subject.lower in _THIRD_PERSON:
                is_next = n - 1 in texts and sentences[n - 1].passage == sentences[n].passage
                if not (is_next and (resolved := _resolve(parse, *parser.parse([texts[n - 1]])))):
                    continue
                (parse,) = parser.parse([resolved])
            if not parse.doubt and _stands_alone(parse) and _is_undisputed(context, n):
                found.append((n, parse))
        # With the next sentence, which may take it back.
        pairs = [
            " ".join([p.text, *(s.text[:200] for s in sentences[n + 1 : n + 2])]) for n, p in found
        ]
        for (n, parse), (first, *_) in zip(found, parser.splitter.split_all(pairs), strict=True):
            if first.is_statement and not first.obstacle:
                section = _count_headings(context, sentences[n])
                facts.setdefault(parse.text, Fact(sentences[n], parse, _leans(parse), section))
        if len(facts) >= _WANTED:
            break
    in_voice = [
        each for each in facts.values() if _WE.search(answer) or not _WE.search(each.parse.text)
    ]
    return in_voice if len(in_voice) > 1 else list(facts.values())


def _is_undisputed(context: Context, number: int) -> bool:
    """Tell whether a sentence holds without its neighbours, and no twin gives another figure."""
    own, near = context.sentences[number], context.sentences[max(0, number - 1) : number + 2]
    near = [each for each in near if each.passage == own.passage]
    before, after = ("" if each is own else each.text for each in (near[0], near[-1]))
    return not (may_be_hearsay(before, after) or is_disputed(own.text, context.passages))


def _count_headings(context: Context, sentence: ContextSentence) -> int:
    return len(_HEADING.findall(context.passages[sentence.passage][: sentence.start]))


def _read_prose(context: Context, sentence: ContextSentence, answer: str) -> str | None:
    """Return the sentence in ordinary spacing, or None if it is a list item, a heading or the like."""
    before = context.passages[sentence.passage][max(0, sentence.start - 80) : sentence.start]
    if re.search(r"(?:^|\n)\s*(?:[-*+•>]|\d+[.)])\s+$|[:,“]\s*$|\s\"$", before):
        return None
    if not 20 < len(sentence.text) < 450:
        return None
    text = re.sub(r" ([,.;%)]|'s\b|n't\b)|([($]) ", r"\1\2", strip_markup(sentence.text))
    text = _ASIDE.sub("", re.sub(r"(?<=\w) - (?=\w)", "-", text) if " ." in sentence.text else text)
    if context.passages[sentence.passage].islower():  # the answer shows which words are names
        names = {name.lower(): name for name in re.findall(r"(?<=[a-z,] )[A-Z]\w+", answer)}
        text = capitalise_first(re.sub(r"\w+", lambda word: names.get(word[0], word[0]), text))
    text = re.sub(r";.*", ".", text) if ":" not in text and text.count(";") == 1 else text
    if (opening := re.match(r"Th(?:is|ese) (\w+) ", text)) and find_word_classes(opening[1]) == {
        "NOUN"
    }:
        text = f"The {text[opening.start(1) :]}"
    text = capitalise_first(text) if not before or before.endswith(" . ") else text
    if title := _RUN_IN_TITLE.match(text):
        if not (text := text[title.end() :]).partition(" ")[2].startswith(title[0]):
            return None
    unquoted = _QUOTED_TERM.sub(r"\1\2", text)
    is_whole = text[:1].isupper() and text.endswith(".") and not _NOT_PROSE.search(unquoted)
    return capitalise_first(text[len(find_opening(text)) :]) if is_whole else None


def _resolve(parse: Parse, previous: Parse) -> str | None:
    """Put the previous subject in place of a pronoun, if nothing else there agrees with it."""
    pronoun, verb = parse.clause.subject, parse.clause.verb
    if previous.doubt or pronoun.index or (known := previous.clause.subject).find_child("conj"):
        return None
    others = [word for word in previous.sentence.words if word not in known.get_subtree()]
    if pronoun.lower in _PERSONAL:
        fits = known.entity == "PERSON" and all(word.entity != "PERSON" for word in others)
    elif pronoun.lower == "they":
        fits = known.tag == "NNS" and not any(w.tag == "NNS" or w.dep == "conj" for w in others)
    else:
        is_empty = any(w.dep in ("xcomp", "ccomp", "advcl") for w in verb.get_subtree())
        has_rival = previous.clause.verb.find_child("dobj", "ccomp", "xcomp", "advcl")
        fits = (
            known.tag in ("NN", "NNP") and known.entity != "PERSON" and not (is_empty or has_rival)
        )
    phrase = previous.sentence.get_text(get_phrase(known)).split(",")[0]
    if (
        not fits
        or len(phrase.split()) > 6
        or re.match(r"(?i)(?:an?|some|no|many|most|few) ", phrase)
    ):
        return None
    return capitalise_first(phrase) + parse.text[pronoun.end :]


def _stands_alone(parse: Parse) -> bool:
    """Tell whether each pronoun has an earlier noun in the sentence that it may stand for."""
    words = parse.sentence.words
    for word in words:
        earlier = [each for each in words[: word.index] if each.is_noun]
        if word.lower in ("he", "she", "him", "his", "her"):
            earlier = [each for each in earlier if each.is_name and each.dep.startswith("nsubj")]
        elif word.lower in ("they", "them", "their"):
            earlier = [each for each in earlier if each.tag == "NNS"]
        elif word.lower not in ("it", "its"):
            continue
        if not earlier:
            return False
    return len(words) > 4 and not re.search(
        r"\b(?:[Tt]he (?:other|second|next)|as well\.)", parse.text
    )


def _leans(parse: Parse) -> bool:
    subject = parse.clause.subject
    is_definite = any(word.lower == "the" for word in subject.find_children("det"))
    return is_definite and not any(w.is_name or w.dep == "prep" for w in subject.get_subtree())


def _drop_second_clause(parse: Parse) -> str | None:
    """Return "It opened." for "It opened, and it sells flour."."""
    verb, words = parse.clause.verb, parse.sentence.words
    joiner, second = verb.find_child("cc"), verb.find_child("conj")
    if joiner and second and joiner.lower == "and" and words[joiner.index - 1].text == ",":
        is_whole = joiner.index > 6 and parse.text[: joiner.start].count(",") == 1
        if is_whole and second.is_verb and not parse.clause.negator and verb.index < joiner.index:
            return f"{parse.text[: words[joiner.index - 1].start]}."
    return None


def _move_opening(parse: Parse) -> str | None:
    """Return "It opened in 1950." for "In 1950, it opened.", if no other verb could then take the phrase."""
    words, clause = parse.sentence.words, parse.clause
    opening, comma, rest = parse.text.partition(", ")
    is_setting = words[0].lower in ("in", "on", "at", "during", "after", "since", "if", "when")
    later = [word for word in words if word.start > len(opening)]
    if not (is_setting and comma and get_phrase(clause.subject)[0].start == len(opening) + 2):
        return None
    has_other_verb = any(
        w.is_verb and w is not clause.verb and w.head is not clause.verb for w in later
    )
    leans_back = any(w.tag.startswith("PRP") and w.lower[:3] != "you" for w in later)
    if (
        has_other_verb
        or leans_back
        or "," in rest
        or clause.verb.find_child("conj", "ccomp", "advcl")
    ):
        return None
    return f"{capitalise_first(rest[:-1])} {opening[0].lower()}{opening[1:]}."


def _find_asides(parse: Parse) -> Iterator[tuple[int, int]]:
    """Yield spans that do not overlap, each with the commas that go with it."""
    words, taken = parse.sentence.words, -1
    for word in sorted(words, key=lambda each: each.get_subtree()[0].index):
        phrase = get_phrase(word)
        if not is_contiguous(phrase) or phrase[0].index <= taken + 1 or phrase[-1] is words[-1]:
            continue
        before, after = words[phrase[0].index - 1], words[phrase[-1].index + 1]
        if before.text == "," and _is_aside(word, phrase, parse):
            in_subject = parse.clause.finite.index == after.index + 1
            if after is words[-1] or (after.text == "," and in_subject):
                taken = after.index
                yield before.start, after.start if after is words[-1] else after.end


def _is_aside(word: Word, phrase: Sequence[Word], parse: Parse) -> bool:
    if word.dep == "relcl":
        return phrase[0].lower in ("who", "which", "where", "whose")
    if word.dep == "appos":
        return phrase[0].lower in ("a", "an", "the") and word.head is not None and word.head.is_name
    if phrase[0].lower in ("including", "such"):
        return True
    is_result = word.dep == "advcl" and word is phrase[0] and word.tag == "VBG"
    is_result = is_result and word.head is parse.clause.verb and parse.text.count(",") == 1
    is_result = is_result and parse.sentence.words[word.index - 2].is_noun and len(phrase) > 3
    return (
        is_result and word.lemma not in ("depend", "assume", "provide") and not parse.clause.negator
    )


def to_clause(parse: Parse, context: Context, text: str | None = None) -> str:
    """Return a sentence, or its rewording *text*, as it would stand inside another."""
    text, first = (text or parse.text).removesuffix("."), parse.sentence.words[0]
    if not text.startswith(first.text):  # its opening phrase has moved
        first = get_phrase(parse.clause.subject)[0]
    word, clues = text.split()[0].rstrip(","), NameClues(prose=context.text)
    if not first.is_noun or word == "The":
        is_plain = word not in COUNTRY_BY_ADJECTIVE
    else:  # a bare singular may be a product's name
        is_common = first.tag == "NNS" and is_dictionary_word(word)
        is_plain = (is_common or clues.has_lowercase(word)) and not clues.has_capitalised(word)
    return text[0].lower() + text[1:] if is_plain and word[1:] == word[1:].lower() else text
