"""SemBERT's tag sets, which are those of the thesis: one tag for each word of a proposition."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from adversem_core.config.settings import Settings, TagSet
from adversem_core.models.model_files import SemBertDesign, find_model
from adversem_core.srl.propositions import VERB, Annotation, Proposition

Offsets = tuple[int, int]

OUTSIDE = "O"
#: The tags of padding, and of the special tokens around the two texts.
PADDING, OPENING, SEPARATOR = "[PAD]", "[CLS]", "[SEP]"

_NUMBERED = tuple(f"ARG{number}" for number in range(6))
_MODIFIERS = "ADJ ADV CAU COM DIR DIS EXT GOL LOC LVB MNR MOD NEG PRD PRP PRR REC TMP"
_ROLES = (VERB, *_NUMBERED, *(f"ARGM-{kind}" for kind in _MODIFIERS.split()), "ARGM")
_TAGS: dict[TagSet, tuple[str, ...]] = {
    "all": tuple(f"{position}-{role}" for role in _ROLES for position in "BI"),
    "tags1": (VERB, *_NUMBERED, "TMP", "LOC", "ARGM"),
    "dream": ("verb", "argument", "temporal", "location"),
    "triples": ("verb", "argument"),
}
_WORD = re.compile(r"[^\W_]+|\S")


def list_tags(tag_set: TagSet) -> tuple[str, ...]:
    """Return all the tags of a tag set, in the order of their embeddings.

    >>> list_tags("dream")
    ('[PAD]', '[CLS]', '[SEP]', 'O', 'verb', 'argument', 'temporal', 'location')
    """
    return (PADDING, OPENING, SEPARATOR, OUTSIDE, *_TAGS[tag_set])


def select_propositions(annotation: Annotation, tag_set: TagSet) -> tuple[Proposition, ...]:
    """Return the propositions that *tag_set* labels: the triples or the roles."""
    return annotation.triples if tag_set == "triples" else annotation.roles


def find_word_offsets(text: str) -> list[Offsets]:
    """Return the start and end of each run of letters and digits, and of each other mark."""
    return [match.span() for match in _WORD.finditer(text)]


def tag_words(words: Sequence[Offsets], proposition: Proposition, tag_set: TagSet) -> list[str]:
    """Return a tag for each word, from the role of the span that it overlaps.

    >>> from adversem_core.srl.propositions import Span
    >>> won = (Span("ARG0", 0, 3), Span("V", 4, 7), Span("ARGM-TMP", 8, 15))
    >>> for tag_set in ("all", "tags1", "dream"):
    ...     print(*tag_words(find_word_offsets("Ada won in 1843."), won, tag_set))
    B-ARG0 B-V B-ARGM-TMP I-ARGM-TMP O
    ARG0 V TMP TMP O
    argument verb temporal temporal O
    """
    tags = [OUTSIDE] * len(words)
    for role, start, end in proposition:
        first = bisect_right(words, start, key=lambda word: word[1])
        stop = bisect_left(words, end, key=lambda word: word[0])
        if stop - first > 1 and tags[first] != OUTSIDE:
            first += 1  # the "n't" of "isn't" starts within "isn", which is the verb
        for at in range(first, stop):
            tags[at] = _to_tag(role, at == first, tag_set)
    return tags


def _to_tag(role: str, is_first: bool, tag_set: TagSet) -> str:
    # A reference ("R-") or continuation ("C-") counts as its role, and an unknown role as a modifier.
    role = role.removeprefix("R-").removeprefix("C-")
    role = role if role in _ROLES else "ARGM"
    match tag_set:
        case "all":
            return f"{'B' if is_first else 'I'}-{role}"
        case "tags1":
            return {"ARGM-TMP": "TMP", "ARGM-LOC": "LOC"}.get(role, role.partition("-")[0])
        case "dream":
            return {VERB: "verb", "ARGM-TMP": "temporal", "ARGM-LOC": "location"}.get(
                role, "argument"
            )
        case "triples":
            return "verb" if role == VERB else "argument"


def build_sembert_design(settings: Settings) -> SemBertDesign | None:
    """Return the SemBERT design that the settings ask for, or None for another architecture."""
    train, model = settings.train, settings.roles.model
    if train.architecture != "sembert":
        return None
    if model and not (files := find_model(model)).revision:
        model = str(files.folder)  # so that the judge finds it from any working folder
    return SemBertDesign(
        tag_set=train.tags,
        tags=list_tags(train.tags),
        tag_size=train.tag_size,
        max_propositions=train.max_propositions,
        join=train.join,
        spacy_model=settings.generate.spacy_model,
        role_model=model,
    )
