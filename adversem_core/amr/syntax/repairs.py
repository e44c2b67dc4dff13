"""Mending the mistakes that spaCy makes again and again, where the right tree is plain."""

from adversem_core.amr.english import verb_lemma, words
from adversem_core.amr.syntax.clauses import subject_of
from adversem_core.amr.syntax.words import Sentence, Word

REPORTING_VERBS = words(
    "add admit agree allege announce answer argue ask assert believe claim conclude confirm cry "
    "declare demand deny estimate exclaim explain find indicate insist note repeat reply report "
    "respond retort reveal say show state suggest tell think tweet warn write"
)


def repair(sentence: Sentence) -> None:
    for word in sentence.words:
        _mend_verb_form(word)
    for root in sentence.roots:
        _join_title_to_name(root)
        _coordinate_spliced_clauses(sentence, root)


def _mend_verb_form(word: Word) -> None:
    needs_bare_verb = any(w.tag == "MD" or w.lemma == "do" for w in word.dependents("aux"))
    if (
        word.head is None
        and word.tag in {"NN", "JJ"}
        and needs_bare_verb
        and verb_lemma(word.text, "VB")
    ):
        word.tag = "VB"  # "does not bark"
    if word.tag not in {"VBD", "VBN", "VBZ", "VBP", "VB", "VBG"} or word.lemma in {"be", "have"}:
        return
    has_auxiliary = word.dependent("aux", "auxpass") is not None
    if word.head is None and word.tag == "VBN" and not has_auxiliary:
        is_passive = word.dependent("agent") is not None
        if word.dependent("nsubj") and not is_passive and verb_lemma(word.text, "VBD"):
            word.tag = "VBD"
    elif word.tag == "VBD" and (word.dep == "acl" or word.dependent("auxpass")):
        word.tag = "VBN" if verb_lemma(word.text, "VBN") else word.tag
    word.lemma = verb_lemma(word.text, word.tag) or word.lemma


def _join_title_to_name(root: Word) -> None:
    """In "the actor Tim Roth won", spaCy may find two subjects."""
    match root.dependents("nsubj", "nsubjpass"):
        case [title, name] if name.is_name and title.tag == "NN" and title.index + 1 == name.index:
            title.attach(name, "compound")


def _coordinate_spliced_clauses(sentence: Sentence, root: Word) -> None:
    """In "A is B, it is C", spaCy makes the first clause an object of the second."""
    first, subject = root.dependent("ccomp"), subject_of(root)
    if first is None or subject is None or first.index > subject.index:
        return
    if root.lemma in REPORTING_VERBS or first.dependent("mark") or not subject_of(first):
        return
    mark = sentence.before(subject.subtree()[0])
    if mark is not None and mark.text in {",", ";"}:
        first.attach(None, "ROOT")
        root.attach(first, "conj")
        mark.attach(first, "cc")
