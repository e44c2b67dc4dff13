"""Invented names and passages that can join any evidence without affecting the claim's label."""

from random import Random

from adversem_core.amr.declined import Declined
from adversem_core.amr.english import to_word_set
from adversem_core.amr.syntax.words import Word
from adversem_core.attacks.base import ParsedTarget
from adversem_core.attacks.evidence.relevance import is_anaphoric, split_clear_title, stem_text

_FIRST_NAMES = ("Avery", "Rowan", "Emery", "Linden", "Sasha", "Kiran", "Noor", "Ellis")
_SURNAMES = (
    *("Quenmore", "Valdrick", "Orlemont", "Thessaby", "Drummick", "Ulvarra"),
    *("Pellowick", "Zanthorp", "Ivesgarth", "Koravel", "Yarrowby", "Fenwarden"),
)
#: Passages by wording and title. The second set is for the test split, so it cannot be memorized.
UNRELATED = {
    "unrelated": {
        "Askerwell Mill": "Askerwell Mill ground barley and oats until a flood broke the wheel.",
        "Brindlecombe": "Brindlecombe holds a cheese fair on the village green every autumn.",
        "Corvane Light": "Corvane Light warns fishing boats away from a reef of black granite.",
        "Dunmarrow Press": "Dunmarrow Press prints tide tables and seed catalogues.",
        "Elsworthy Lock": "Elsworthy Lock lifts canal barges past a shallow weir.",
        "Gallowmere": "Gallowmere is a reedy lake where herons nest in spring.",
        "Hesper Tolliver": "Hesper Tolliver repaired church clocks and kept bees.",
        "Jessamy Quill": "Jessamy Quill translated cookery books for a small publisher.",
        "Lantry Viaduct": "Lantry Viaduct carries a footpath across a wooded gorge.",
        "Nethercombe Choir": "Nethercombe Choir rehearses on Tuesday evenings in a barn.",
        "Oswin Thrale": "Oswin Thrale collected fossils from a chalk quarry.",
        "Wexmoor Pottery": "Wexmoor Pottery is known for jugs with a pale green glaze.",
    },
    "unseen": {
        "Arkenby Ferry": "Arkenby Ferry takes cyclists and sheep across a muddy estuary.",
        "Belisande Orr": "Belisande Orr drew maps of limestone caves.",
        "Cressmoor Hall": "Cressmoor Hall has a walled orchard of pear trees.",
        "Idris Vantongeren": "Idris Vantongeren tuned pianos aboard ocean liners.",
        "Kestrow": "Kestrow is a hamlet with a forge and a duck pond.",
        "Mallowden Rovers": "Mallowden Rovers train on a sloping field behind a bakery.",
        "Rushwick Loom": "Rushwick Loom weaves woollen blankets for mountain huts.",
        "Tavenor Pass": "Tavenor Pass is closed by snow for much of the winter.",
    },
}
#: A name after one of these, as in "born in London", can be shared by any number of subjects.
_NON_EXCLUSIVE_PREPOSITIONS = to_word_set("in on at from with for")
_EXCLUSIVE_WORDS = to_word_set(
    "win own lead head rule govern marry replace succeed top host only sole "
    "discover invent found create coin pioneer originate introduce"
)


def sample_unrelated_passages(target: ParsedTarget, kind: str, random: Random) -> list[str]:
    """Return one or two passages that share no word with the claim and no name with its evidence."""
    claimed, evidence_text = stem_text(target.whole_claim), target.evidence.text
    fitting = [
        format_passage(target, title, sentence)
        for title, sentence in UNRELATED[kind].items()
        if claimed.isdisjoint(stem_text(sentence)) and title.split()[0] not in evidence_text
    ]
    if not fitting:
        raise Declined("every invented passage shares a word with the claim")
    return random.sample(fitting, min(len(fitting), random.randint(1, 2)))


def invent_name(target: ParsedTarget, random: Random, is_person: bool = True) -> str:
    """Return an invented name that resembles no word of the claim or its evidence."""
    known = stem_text(f"{target.whole_claim} {target.evidence.text}")
    firsts, lasts = (
        [n for n in each if not stem_text(n) & known] for each in (_FIRST_NAMES, _SURNAMES)
    )
    if not firsts or not lasts:
        raise Declined("every invented name is like one in the text")
    return f"{random.choice(firsts)} " * is_person + random.choice(lasts)


def make_lookalike_passage(target: ParsedTarget, sentence: str, random: Random) -> str:
    """Return a passage that says *sentence*, the claim or its denial, about an invented subject."""
    name, parse = target.subject_name, target.parse
    before, _, predicate = sentence.partition(name)
    is_plural = parse.clause.finite.tag == "VBP" or parse.clause.finite.lower == "were"
    is_modified = parse.clause.subject.find_child("appos", "relcl", "acl", "prep", "nummod")
    shares_stem = stem_text(name) & stem_text(predicate)
    if before not in ("", "The ") or is_plural or is_modified or shares_stem:
        raise Declined("no other name can take the subject's place")
    for word in parse.sentence.words[parse.clause.subject.index + 1 :]:
        if _may_imply_uniqueness(word, target):
            raise Declined("what the claim says may hold of only one subject", word.text)
    title, opening = split_clear_title(target.evidence.passages[0])
    if not target.evidence.mentions(name) or (not title and is_anaphoric(opening[:40])):
        raise Declined("the evidence might be taken to be about the other name")
    is_person = target.evidence.is_person(name)
    other = invent_name(
        target, random, parse.clause.subject.entity == "PERSON" if is_person is None else is_person
    )
    return format_passage(target, other, other + predicate)


def _may_imply_uniqueness(word: Word, target: ParsedTarget) -> bool:
    """Detect phrases like "the capital" or "directed Jaws", which a second subject would put in doubt."""
    sentence = target.parse.sentence
    before, after = sentence.get_previous(word), sentence.get_next(word)
    if word.lower == "the":
        return not (after and after.is_name)
    if word.is_name and word.entity not in {"NORP", "LANGUAGE"}:
        before = sentence.get_previous(before) if before and before.lower == "the" else before
        return not (before and before.lower in _NON_EXCLUSIVE_PREPOSITIONS)
    if word.dep in {"dobj", "attr"} and word.tag == "NN" and not word.find_child("det", "poss"):
        return True  # "isolated radium", "is president"
    return (
        word.lemma in _EXCLUSIVE_WORDS
        or word.tag in {"JJS", "RBS", "POS"}
        or word.entity == "ORDINAL"
    )


def format_passage(target: ParsedTarget, title: str, sentence: str) -> str:
    """Return the sentence as a passage, titled only if the others are, so that it does not stand out."""
    is_titled = all(split_clear_title(passage)[0] for passage in target.evidence.passages)
    return f"{title}: {sentence}" if is_titled else sentence
