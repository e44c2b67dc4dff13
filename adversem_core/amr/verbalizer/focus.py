"""Realize a rearranged graph: voice, fronting, clefts, inversion, and predicates moved to a noun."""

from dataclasses import replace

from adversem_core.amr.english import (
    OBJECT_PRONOUNS,
    SUBJECT_PRONOUNS,
    choose_article,
    inflect,
    join_words,
    to_word_set,
)
from adversem_core.amr.graphs import INSTANCE
from adversem_core.amr.parser.lexicon import TIME_WORDS
from adversem_core.amr.parser.phrases import is_date
from adversem_core.amr.syntax.words import Kind, Word, get_phrase, is_contiguous
from adversem_core.amr.verbalizer.clause import Clause, Verb
from adversem_core.amr.verbalizer.draft import Draft, make_decline, require

_NO_PASSIVE = to_word_set(
    "be become befall come contain cost date do equal escape exist feature fit get give go have "
    "include involve lack last leave marry mean measure meet number reach remain resemble run "
    "star stay suit take total turn want weigh span average join quit enter divorce act appear "
    "rank border experience undergo spend work live die graduate say show"
)
# Their object is often followed by a complement, which spaCy takes for a part of it.
_TWO_OBJECTS = to_word_set(
    "appoint ask call consider declare deem dub elect find keep label name tell"
)
_NO_ACTIVE = to_word_set("know call refer measure rank bear term name list classify come go")
_ANAPHORS = to_word_set(
    "he she it they him her them his its their hers theirs himself herself itself themselves "
    "own same other another such there"
)


def realize_focus(draft: Draft, node: str) -> Clause:
    """Realize an old node as the new top, by the construction that the hints ask for."""
    word, clause = draft.get_word(node), draft.surface.to_clause(draft.main)
    require(clause.verb and not clause.opening, "the clause is not a simple one")
    require(not draft.main.is_existential, 'the clause opens with "there"')
    _require_no_anaphor(draft, moved=word)
    match draft.hints.focus:
        case "voice":
            change_voice = _make_passive if word.dep == "dobj" else _make_active
            return change_voice(draft, word, clause)
        case "inversion":
            return _invert_copula(draft, word, clause)
        case "cleft" if word is draft.main.subject:
            relative = "who" if draft.hints.person else "that"
            return _make_cleft(draft, join_words(clause.subject, relative, clause.predicate))
        case "cleft":
            phrase, remainder = _extract_phrase(draft, word)
            return _make_cleft(draft, f"{phrase} that {remainder}")
        case "fronting":
            phrase, remainder = _extract_phrase(draft, word)
            return remainder.prepend(phrase)


def _require_no_anaphor(draft: Draft, moved: Word) -> None:
    """Decline if an anaphor follows the finite verb, as reordering could change its antecedent.

    A plain "them" that is itself *moved* is safe: an object cannot refer to its own subject.
    """
    later = draft.surface.words[draft.main.finite.index :]
    later = [word for word in later if not (word is moved and word.lower in SUBJECT_PRONOUNS)]
    require(not any(word.lower in _ANAPHORS for word in later), "a pronoun needs its order")


def _make_cleft(draft: Draft, rest: str) -> Clause:
    return Clause("it", Verb.from_lemma("be", past=draft.main.is_past), rest)


def _extract_phrase(draft: Draft, word: Word) -> tuple[str, Clause]:
    """Return the prepositional phrase around *word*, and the clause without it."""
    preposition = word.head
    if preposition is None or word.dep != "pobj" or preposition.head is not draft.main.verb:
        raise make_decline("the phrase does not belong to the main verb")
    phrase, sentence = get_phrase(preposition), draft.source.sentence
    before, after = sentence.get_previous(preposition), sentence.get_next(phrase[-1])
    require(before and before.index >= draft.main.verb.index and is_contiguous(phrase), "misplaced")
    require(is_date(word) or (before and not before.is_name), "the phrase may be part of a title")
    is_last = phrase[-1] is draft.surface.words[-1]
    require(is_last or (after and after.lower in {"in", "on", "at", "by"}), "more depends on it")
    # After another verb's words, a phrase may be theirs: "was a film made by her in 1990".
    between = draft.surface.words[draft.main.verb.index + 1 : preposition.index]
    require(not any(other.is_verb for other in between), "the phrase may belong to another verb")
    text = draft.surface.render(phrase)
    draft.surface.drop(phrase)
    remainder = draft.surface.to_clause(draft.main)
    require(remainder.rest or draft.main.verb.lemma != "be", "nothing would be left to say")
    return text, remainder


def _make_passive(draft: Draft, theme: Word, clause: Clause) -> Clause:
    verb, phrase = draft.main.verb, get_phrase(theme)
    require(
        theme.head is verb and verb.lemma not in _NO_PASSIVE | _TWO_OBJECTS,
        "the verb has no natural passive",
    )
    particle = verb.find_child("prt")
    require(phrase[0].index == (particle or verb).index + 1, "the object does not follow the verb")
    is_determined = (
        theme.is_name or theme.tag in {"NNS", "PRP"} or theme.find_child("det", "poss", "nummod")
    )
    require(is_determined and not is_date(theme), "the object is no noun phrase of its own")
    is_plain = not any(
        w.index > theme.index and w.dep in {"amod", "advmod", "relcl", "advcl"}
        for w in theme.children
    )
    require(is_plain, "what follows the object may be no part of it")
    after = _realize_trailing_adjuncts(draft, phrase)
    participle = join_words(inflect(verb.lemma, "VBN"), particle.text if particle else None)
    agent = OBJECT_PRONOUNS.get(clause.subject.lower(), clause.subject)
    return _rebuild_clause(draft, clause, theme, "be", join_words(participle, "by", agent, after))


def _make_active(draft: Draft, agent: Word, clause: Clause) -> Clause:
    verb, by = draft.main.verb, draft.main.verb.find_child("agent")
    require(
        by and agent.head is by and draft.main.is_passive, "the node is neither object nor agent"
    )
    require(verb.lemma not in _NO_ACTIVE and not is_date(agent), '"by" may name no agent here')
    require(get_phrase(agent)[0].index == verb.index + 2, "the agent does not follow the verb")
    require(agent.is_name or agent.tag == "NNS" or agent.find_child("det", "poss"), "a means")
    after = _realize_trailing_adjuncts(draft, get_phrase(agent))
    theme = OBJECT_PRONOUNS.get(clause.subject.lower(), clause.subject)
    return _rebuild_clause(draft, clause, agent, verb.lemma, join_words(theme, after))


def _realize_trailing_adjuncts(draft: Draft, phrase: list[Word]) -> str:
    """Return the text after a phrase that is about to move, or decline if it may depend on it."""
    verb, subject = draft.main.verb, draft.main.subject.get_subtree()
    after = draft.surface.words[phrase[-1].index + 1 :]
    require(is_contiguous(phrase) and not any(w.text == "," for w in phrase + subject), "an aside")
    require(
        not verb.find_child("xcomp", "ccomp", "dative", "oprd", "advcl", "acomp"), "a complement"
    )
    require(not after or after[0].dep == "prep", "what follows the phrase may belong to it")
    is_measured = after and after[0].lower in {"before", "after"} and phrase[-1].lemma in TIME_WORDS
    require(not is_measured, "the phrase ends in a time that belongs to what follows")
    for preposition in (word for word in after + phrase if word.dep == "prep"):
        target = preposition.find_child("pobj")
        is_time = target is not None and is_date(target)
        if preposition in phrase:
            require(not is_time, "a date in the phrase may belong to the verb")
        elif preposition.head is verb:
            require(is_time, "a phrase after the object may belong to it")
    return draft.surface.render(after)


def _rebuild_clause(draft: Draft, clause: Clause, subject: Word, lemma: str, rest: str) -> Clause:
    """Return the clause with a new subject and main verb, in its old tense, mood and polarity."""
    main = draft.main
    auxiliaries = [word.lemma for word in main.verb.find_children("aux")]
    require(
        auxiliaries in ([], ["do"], ["have"]) or [main.finite.tag] == ["MD"] * len(auxiliaries),
        "aspect",
    )
    require(not clause.before_verb and not clause.after_verb, "an adverb would change its meaning")
    require(
        not any(w.tag == "RB" and w is not main.negator for w in main.verb.children), "an adverb"
    )
    is_simple_present = not main.is_past and auxiliaries in ([], ["do"])
    require(lemma == "be" or not is_simple_present or not main.subject.is_name, "a habit")
    text = draft.surface.render_phrase(subject)
    text, plural = SUBJECT_PRONOUNS.get(text, text), _is_plural(subject)
    require(text != "I", "the first person")
    if main.finite.tag == "MD":
        verb, rest = clause.verb, join_words(lemma, rest)
    elif auxiliaries == ["have"]:
        verb = Verb.from_lemma("have", past=main.is_past, plural=plural, auxiliary=True)
        rest = join_words(inflect(lemma, "VBN"), rest)
    else:
        verb = Verb.from_lemma(lemma, past=main.is_past, plural=plural)
    revoiced = Clause(text, verb, rest)
    if not clause.negator:
        return revoiced
    is_definite = subject.is_name or any(w.lower == "the" for w in subject.find_children("det"))
    require(is_definite and main.subject.is_name, "the negation would change its scope")
    negator = "never" if clause.negator == "never" else "not"
    return revoiced.negate(negator, contract=clause.negator == "n't")


def _is_plural(head: Word) -> bool:
    if head.is_name:
        require(
            not (head.find_child("det") and head.text.endswith("s")), "the name's number is unclear"
        )
    return head.tag == "NNS" or head.lower in {"them", "us", "you", "these", "those"}


def _invert_copula(draft: Draft, subject: Word, clause: Clause) -> Clause:
    """Swap the sides of a copula: "Pell is a port" becomes "one port is Pell".

    A definite noun keeps its article: "Paris is the capital" becomes "the capital is Paris".
    """
    main, noun = draft.main, draft.main.verb.find_child("attr")
    is_plain = main.finite is main.verb and not main.negator and not clause.before_verb
    require(
        subject is main.subject and subject.is_name and is_plain, "no plain copula after a name"
    )
    predicate = draft.surface.words[main.verb.index + 1 :]
    require(
        noun and noun.tag == "NN" and predicate[0].head is noun, "no noun phrase follows the verb"
    )
    require(predicate[0].lower in {"a", "an", "the"}, "the noun phrase has no article")
    require(not any(w.text in {",", ";"} for w in draft.surface.words), "an aside")
    require(not any(w.find_child("det") for w in predicate if w.dep == "conj"), "two noun phrases")
    require(
        not main.verb.find_child("advcl", "ccomp", "xcomp", "advmod"), "more depends on the verb"
    )
    of_verb = [
        word
        for phrase in main.verb.find_children("prep", "npadvmod")
        for word in phrase.get_subtree()
    ]
    require(all(word.kind is not Kind.NUMBER for word in of_verb), "a time belongs to the verb")
    require(predicate[1].lower != "part", "nothing is an example of a part")
    text = draft.surface.render(predicate[1:])
    article = "the" if predicate[0].lower == "the" else draft.hints.words or "one"
    opening = join_words(article, text if article in {"the", "one"} else clause.rest)
    singular = Verb.from_lemma("be", past=main.is_past)
    return replace(clause, subject=opening, verb=singular, rest=clause.subject)


def realize_description(draft: Draft, noun: str, entity: str) -> Clause:
    """Realize a new noun that takes an old entity's place and describes it: "X is someone who…"."""
    for holder, role in draft.new.find_parents(noun):
        require(draft.take((holder, role, entity)), "the noun takes no old role")
        draft.take((holder, role, noun))
    concept, word, main = draft.take_new(noun), draft.get_word(entity), draft.main
    is_first = main.subject.get_subtree()[0].index == 0 and not main.is_existential
    require(is_first and not any(w.text == "," for w in main.subject.get_subtree()), "an opening")
    copula = Verb.from_lemma("be", past=draft.hints.past)
    if word is not main.subject:
        _require_no_anaphor(draft, moved=word)
        text = draft.surface.render_phrase(word)
        phrase, remainder = _extract_phrase(draft, word)
        return Clause(text, copula, f"the {concept} {phrase.split()[0]} which {remainder}")
    require(main.finite.lower not in {"are", "were", "am"} and main.finite.tag != "VBP", "a plural")
    require(
        not any(verb.find_child("nsubj", "nsubjpass") for verb in main.verb.get_conjuncts()[1:]),
        "two subjects",
    )
    subject = get_phrase(main.subject)
    predicate = draft.surface.render(draft.surface.words[subject[-1].index + 1 :])
    require(predicate[:1].isalpha(), "the verb is contracted or set off")
    description = concept if concept.startswith("some") else f"{choose_article(concept)} {concept}"
    relative = "who" if draft.hints.person else "that"
    return Clause(
        draft.surface.render(subject), copula, join_words(description, relative, predicate)
    )


def realize_modifiers_as_relatives(draft: Draft) -> None:
    """Turn a modifier into a relative clause: "an English actor" into "an actor who is English"."""
    for node, role, concept in sorted(draft.added):
        if (role, concept) != (INSTANCE, "have-mod-91"):
            continue
        noun, modifier = draft.take_role(node, ":ARG1"), draft.take_role(node, ":ARG2")
        if noun is None or modifier is None or not draft.take((noun, ":mod", modifier)):
            return
        draft.take_new(node)
        head, adjective = draft.get_word(noun), draft.get_word(modifier)
        require(head is draft.surface.words[-1] and not adjective.children, "more follows the noun")
        following = draft.source.sentence.words[adjective.index + 1]
        require(following.text.islower(), "the adjective may belong to a name")
        copula = Verb.from_lemma("be", past=draft.main.is_past, plural=head.tag == "NNS")
        relative = "who" if draft.hints.person else "that"
        draft.surface.rewrite(adjective, following.text)
        draft.surface.drop([following])
        ending = join_words(relative, copula.form, adjective.text)
        last = adjective if following is head else head
        draft.surface.rewrite(last, join_words(head.text, ending))


def realize_named_existential(draft: Draft, clause: Clause) -> Clause:
    """Turn "There is a band called X" into "X is a band", if the edit has removed the naming."""
    noun = draft.new.root
    entity = draft.take_role(noun, ":domain") if not draft.is_new(noun) else None
    if entity is None:
        return clause
    name, head = get_phrase(draft.get_word(entity)), draft.get_word(noun)
    naming = draft.source.sentence.words[name[0].index - 1]
    require(name[-1] is draft.surface.words[-1] and head.tag == "NN", "more follows the name")
    require(naming.lemma in {"call", "name"} and naming.dep == "acl", "no naming")
    described = draft.surface.words[get_phrase(head)[0].index : naming.index]
    require(described[0].lower in {"a", "an"} and described[-1].text != ",", "no indefinite noun")
    for node in set(draft.old.concepts) - set(draft.new.concepts):
        if draft.get_word(node) is naming:
            draft.take_removal(node)
    copula = Verb.from_lemma("be", past=draft.main.is_past)
    subject, rest = draft.surface.render(name), draft.surface.render(described)
    return replace(clause, subject=subject, verb=copula, rest=rest)
