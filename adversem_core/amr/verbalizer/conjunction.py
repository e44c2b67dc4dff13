"""Wording a new top that sets two predications side by side."""

from adversem_core.amr.english import joined
from adversem_core.amr.syntax.clauses import finite_word, subject_of
from adversem_core.amr.syntax.words import Word, is_contiguous, phrase_of, trimmed
from adversem_core.amr.verbalizer.clause import Clause
from adversem_core.amr.verbalizer.draft import Draft, cannot_word, require

CONJUNCTIONS = {"and": (":op1", ":op2"), "multi-sentence": (":snt1", ":snt2")}


def say_conjunction(draft: Draft, node: str) -> Clause:
    concept = draft.take_new(node)
    first, second = (draft.take_role(node, role) for role in CONJUNCTIONS[concept])
    if first is None or second is None:
        raise cannot_word("a conjunction needs two parts")
    if draft.is_new(second):
        return _with_new_predicate(draft, second)
    parts = [_verb_of(draft, part) for part in (first, second)]
    require(parts.count(draft.main.verb) == 1, "the parts are not the main clause and another")
    detached = next(verb for verb in parts if verb is not draft.main.verb)
    said = {detached: _detach(draft, detached)}
    said[draft.main.verb] = draft.surface.say(trimmed(draft.surface.words)).rstrip(",")
    for link in set(draft.before.concepts) - set(draft.after.concepts):
        if draft.word(link).dep in {"mark", "cc"}:
            draft.take_loss_of(link)
    connective = ", and" if concept == "and" else draft.hints.words or ";"
    return Clause(joined(said[parts[0]], connective, said[parts[1]]))


def _with_new_predicate(draft: Draft, node: str) -> Clause:
    """Something more said of the subject, in the words of the evidence that it was taken from."""
    main, predicate = draft.main, draft.hints.words
    subject = phrase_of(main.subject)
    require(predicate and main.subject.is_name and subject[-1] is main.subject, "no named subject")
    require(subject[0].index == 0, "an opening would cover the addition too")
    draft.take_branch(node)
    name = draft.surface.say(subject)
    rest = draft.surface.words[subject[-1].index + 1 :]
    require(rest[0].text[0].isalpha(), "the verb is contracted or set off")
    if draft.hints.place == "inside":
        relative = "who" if draft.hints.person else "which"
        return Clause(f"{name}, {relative} {predicate}, {draft.surface.say(rest)}")
    require(not any(subject_of(word) for word in rest if word is not main.verb), "another subject")
    is_plain = not main.negator and not any(w.dep in {"cc", "acl", "relcl"} for w in rest)
    return Clause(joined(name, draft.surface.say(rest), "and" if is_plain else ", and", predicate))


def _verb_of(draft: Draft, node: str) -> Word:
    word = draft.word(node)
    verb = next((w for w in (word, *word.ancestors()) if w.is_verb and w.tag != "MD"), None)
    if verb is None:
        raise cannot_word("a part has no verb")
    return verb


def _detach(draft: Draft, verb: Word) -> str:
    """Take a clause out of the sentence, and return it as one that can stand alone."""
    phrase, subject = phrase_of(verb), subject_of(verb)
    require(finite_word(verb) and is_contiguous(phrase) and verb.head, "no tensed clause")
    links, owner = verb.dependents("mark"), None
    if verb.dep == "conj":
        links += draft.main.verb.dependents("cc")
    if verb.dep == "relcl":
        require(subject is phrase[0] and phrase[0].lower in {"who", "which"}, "no subject relative")
        links, owner = [*links, phrase[0]], verb.head
    elif subject is None:
        owner = draft.main.subject
    opening = _said_again(draft, owner) if owner else None
    said = joined(opening, draft.surface.say(word for word in phrase if word not in links))
    draft.surface.drop_aside(verb)
    draft.surface.drop(links)
    before_links = map(draft.source.sentence.before, links)
    draft.surface.drop(word for word in before_links if word and word.text == ",")
    return said


def _said_again(draft: Draft, name: Word) -> str:
    require(name.is_name, "only a name can be said again")
    return draft.surface.say(word for word in phrase_of(name) if word.index <= name.index)
