"""Invented names and sentences, which can stand beside any evidence and bear on no claim."""

from random import Random

from adversem_core.amr.declined import Declined
from adversem_core.amr.english import words
from adversem_core.amr.syntax.words import Word
from adversem_core.attacks.base import Target
from adversem_core.attacks.evidence.bearing import leans, stems, title_and_text

_FIRST_NAMES = ("Avery", "Rowan", "Emery", "Linden", "Sasha", "Kiran", "Noor", "Ellis")
_SURNAMES = (
    *("Quenmore", "Valdrick", "Orlemont", "Thessaby", "Drummick", "Ulvarra"),
    *("Pellowick", "Zanthorp", "Ivesgarth", "Koravel", "Yarrowby", "Fenwarden"),
)
#: By title. The second set is for the test split, so that training cannot teach it by heart.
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
#: After these, a name is something that any number of people or things can have to do with.
_SHARED = words("in on at from with for")
_EXCLUSIVE = words(
    "win own lead head rule govern marry replace succeed top host only sole "
    "discover invent found create coin pioneer originate introduce"
)


def unrelated(target: Target, kind: str, random: Random) -> list[str]:
    """One or two passages that share no word with the claim, nor their name with its evidence."""
    claimed, told = stems(target.whole_claim), target.evidence.text
    fitting = [
        as_passage(target, title, sentence)
        for title, sentence in UNRELATED[kind].items()
        if claimed.isdisjoint(stems(sentence)) and title.split()[0] not in told
    ]
    if not fitting:
        raise Declined("every invented passage shares a word with the claim")
    return random.sample(fitting, min(len(fitting), random.randint(1, 2)))


def stranger(target: Target, random: Random, is_person: bool = True) -> str:
    known = stems(f"{target.whole_claim} {target.evidence.text}")
    firsts, lasts = (
        [n for n in each if not stems(n) & known] for each in (_FIRST_NAMES, _SURNAMES)
    )
    if not firsts or not lasts:
        raise Declined("every invented name is like one in the text")
    return f"{random.choice(firsts)} " * is_person + random.choice(lasts)


def said_of_a_stranger(target: Target, sentence: str, random: Random) -> str:
    """A passage that says *sentence*, the claim or its denial, of someone or something else."""
    name, parse = target.subject_name, target.parse
    before, _, predicate = sentence.partition(name)
    is_plural = parse.clause.finite.tag == "VBP" or parse.clause.finite.lower == "were"
    if before not in ("", "The ") or is_plural or stems(name) & stems(predicate):
        raise Declined("no other name can take the subject's place")
    if parse.clause.subject.dependent("appos", "relcl", "acl", "prep", "nummod"):
        raise Declined("no other name can take the subject's place")
    for word in parse.sentence.words[parse.clause.subject.index + 1 :]:
        if _may_single_out(word, target):
            raise Declined("what the claim says may hold of only one subject", word.text)
    title, opening = title_and_text(target.evidence.passages[0])
    if not target.evidence.mentions(name) or (not title and leans(opening[:40])):
        raise Declined("the evidence might be taken to be about the other name")
    is_person = target.evidence.is_person(name)
    other = stranger(
        target, random, parse.clause.subject.entity == "PERSON" if is_person is None else is_person
    )
    return as_passage(target, other, other + predicate)


def _may_single_out(word: Word, target: Target) -> bool:
    """As in "the capital" or "directed Jaws", where a rival would cast doubt on the claim."""
    sentence = target.parse.sentence
    before, after = sentence.before(word), sentence.after(word)
    if word.lower == "the":
        return not (after and after.is_name)
    if word.is_name and word.entity not in {"NORP", "LANGUAGE"}:
        before = sentence.before(before) if before and before.lower == "the" else before
        return not (before and before.lower in _SHARED)
    if word.dep in {"dobj", "attr"} and word.tag == "NN" and not word.dependent("det", "poss"):
        return True  # "isolated radium", "is president"
    return word.lemma in _EXCLUSIVE or word.tag in {"JJS", "RBS", "POS"} or word.entity == "ORDINAL"


def as_passage(target: Target, title: str, sentence: str) -> str:
    """With a title if the evidence has them, so that its form gives nothing away."""
    is_titled = all(title_and_text(passage)[0] for passage in target.evidence.passages)
    return f"{title}: {sentence}" if is_titled else sentence
