"""Realize what an edit has added: adjuncts, polarity, operators over the claim, and conjunctions."""

from dataclasses import replace

from adversem_core.amr.english import choose_article, inflect, join_words
from adversem_core.amr.graphs import POLARITY, strip_sense
from adversem_core.amr.syntax.clauses import find_finite_verb, find_subject
from adversem_core.amr.syntax.words import Word, get_phrase, is_contiguous, trim_punctuation
from adversem_core.amr.verbalizer.clause import Clause, Verb
from adversem_core.amr.verbalizer.draft import Draft, make_decline, require

_ADVERBS = {"definite": "definitely", "certain": "certainly", "real-04": "really"}


def realize_verb_group(draft: Draft, node: str, clause: Clause) -> Clause:
    """Realize the changes to *node* that go in the verb group: negation, adverbs and questions."""
    if draft.take((node, POLARITY, "-")):
        clause = _negate(draft, node, clause) if draft.new.is_negated(node) else clause.affirm()
    for role in (":mod", ":degree"):
        if adverb := draft.take_role(node, role):
            concept = draft.take_new(adverb)
            clause = clause.add_adverb(_ADVERBS.get(concept, concept))
    if question := draft.take_role(node, POLARITY):
        require(draft.take_new(question) == "amr-unknown", "polarity is neither - nor a question")
        clause = clause.to_question()
    return clause


def _negate(draft: Draft, node: str, clause: Clause) -> Clause:
    if clause.verb is not None and clause.verb.tag == "MD" and not draft.is_new(node):
        # "May not" and "must not" would negate the verb below them, not the modal itself.
        wide = {"may": "can", "might": "could", "must": "need"}.get(clause.verb.form)
        if wide and draft.get_word(node) is draft.main.finite:
            clause = replace(clause, verb=Verb.from_modal(wide))
    if extent := draft.new.value(node, ":extent"):
        if draft.is_new(extent) and draft.new.concepts[extent] == "at-all":
            draft.take_role(node, ":extent")
            draft.take_new(extent)
            return clause.negate(draft.hints.words or "not at all")
    return clause.negate(contract=draft.hints.contract)


def realize_adjuncts(draft: Draft, node: str, clause: Clause) -> Clause:
    """Realize a new topic, source or subevent of *node*, before or after the clause."""
    if topic := draft.take_role(node, ":topic"):
        clause = clause.prepend(
            join_words(draft.hints.words or "speaking of", draft.realize_noun(topic))
        )
    if source := draft.take_role(node, ":source"):
        phrase = f"according to {_realize_attribution(draft, source)}"
        is_first = draft.hints.place == "before"
        clause = clause.prepend(phrase) if is_first else clause.append(f", {phrase}")
    if event := draft.take_role(node, ":subevent"):
        verb = inflect(strip_sense(draft.take_new(event)), "VBD")
        theme = draft.take_role(event, ":ARG1")
        noun = draft.realize_noun(theme) if theme else ""
        clause = clause.append(join_words(f", which {verb}", noun and choose_article(noun), noun))
    return clause


def _realize_attribution(draft: Draft, node: str) -> str:
    if draft.new.concepts[node] == "evidence":
        return f"the {draft.realize_noun(node)}"
    return draft.realize_noun(node, plural=True)


_MODALS = frozenset({"may", "might", "could", "must"})
_ADJECTIVES = frozenset({"possible-01", "likely-01", "true-01", "false-01", "doubtful", "certain"})


def realize_operator(draft: Draft, node: str, content: Clause) -> Clause:
    """Realize a new node that scopes over the whole claim: a modal, a truth value or an attitude."""
    concept, words = draft.take_new(node), draft.hints.words
    if words in _MODALS:
        return content.add_modal(words)
    if words and draft.hints.place == "inside":
        return content.add_adverb(words)
    if words and draft.hints.place == "before":
        return Clause(f"{words} {content}")
    if concept in _ADJECTIVES:
        return Clause(
            "it", Verb.from_lemma("be"), f"{words or strip_sense(concept)} that {content}"
        )
    if concept == "seem-01":
        return Clause("it", Verb.from_lemma(words or "seem"), f"that {content}")
    if holder := draft.take_role(node, ":ARG0"):
        is_plural = draft.new.get_name(holder) is None
        verb = Verb.from_lemma(strip_sense(concept), past=draft.hints.past, plural=is_plural)
        return Clause(draft.realize_noun(holder, is_plural), verb, f"that {content}")
    raise make_decline(f"there is no construction for {concept}")


CONJUNCTIONS = {"and": (":op1", ":op2"), "multi-sentence": (":snt1", ":snt2")}


def realize_conjunction(draft: Draft, node: str) -> Clause:
    """Realize a new `and` or `multi-sentence` top that joins two predications."""
    concept = draft.take_new(node)
    first, second = (draft.take_role(node, role) for role in CONJUNCTIONS[concept])
    if first is None or second is None:
        raise make_decline("a conjunction needs two parts")
    if draft.is_new(second):
        return _add_predicate(draft, second)
    parts = [_find_verb(draft, part) for part in (first, second)]
    require(parts.count(draft.main.verb) == 1, "the parts are not the main clause and another")
    detached = next(verb for verb in parts if verb is not draft.main.verb)
    text = {detached: _detach(draft, detached)}
    text[draft.main.verb] = draft.surface.render(trim_punctuation(draft.surface.words)).rstrip(",")
    for link in set(draft.old.concepts) - set(draft.new.concepts):
        if draft.get_word(link).dep in {"mark", "cc"}:
            draft.take_removal(link)
    connective = ", and" if concept == "and" else draft.hints.words or ";"
    return Clause(join_words(text[parts[0]], connective, text[parts[1]]))


def _add_predicate(draft: Draft, node: str) -> Clause:
    """Add a second predicate of the subject, in the words of the evidence that it was taken from."""
    main, predicate = draft.main, draft.hints.words
    subject = get_phrase(main.subject)
    require(predicate and main.subject.is_name and subject[-1] is main.subject, "no named subject")
    require(subject[0].index == 0, "an opening would cover the addition too")
    draft.take_branch(node)
    name = draft.surface.render(subject)
    rest = draft.surface.words[subject[-1].index + 1 :]
    require(rest[0].text[0].isalpha(), "the verb is contracted or set off")
    if draft.hints.place == "inside":
        relative = "who" if draft.hints.person else "which"
        return Clause(f"{name}, {relative} {predicate}, {draft.surface.render(rest)}")
    require(
        not any(find_subject(word) for word in rest if word is not main.verb), "another subject"
    )
    is_plain = not main.negator and not any(w.dep in {"cc", "acl", "relcl"} for w in rest)
    return Clause(
        join_words(name, draft.surface.render(rest), "and" if is_plain else ", and", predicate)
    )


def _find_verb(draft: Draft, node: str) -> Word:
    word = draft.get_word(node)
    verb = next((w for w in (word, *word.get_ancestors()) if w.is_verb and w.tag != "MD"), None)
    if verb is None:
        raise make_decline("a part has no verb")
    return verb


def _detach(draft: Draft, verb: Word) -> str:
    """Take a clause out of the sentence, and return it as one that can stand alone."""
    phrase, subject = get_phrase(verb), find_subject(verb)
    require(find_finite_verb(verb) and is_contiguous(phrase) and verb.head, "no tensed clause")
    links, owner = verb.find_children("mark"), None
    if verb.dep == "conj":
        links += draft.main.verb.find_children("cc")
    if verb.dep == "relcl":
        require(subject is phrase[0] and phrase[0].lower in {"who", "which"}, "no subject relative")
        links, owner = [*links, phrase[0]], verb.head
    elif subject is None:
        owner = draft.main.subject
    opening = _repeat_name(draft, owner) if owner else None
    text = join_words(opening, draft.surface.render(word for word in phrase if word not in links))
    draft.surface.drop_aside(verb)
    draft.surface.drop(links)
    before_links = map(draft.source.sentence.get_previous, links)
    draft.surface.drop(word for word in before_links if word and word.text == ",")
    return text


def _repeat_name(draft: Draft, name: Word) -> str:
    require(name.is_name, "only a name can be said again")
    return draft.surface.render(word for word in get_phrase(name) if word.index <= name.index)
