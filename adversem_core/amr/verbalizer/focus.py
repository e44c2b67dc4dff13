"""Wording a new top that was in the graph already: by voice, fronting, a cleft or an inversion."""

from dataclasses import replace

from adversem_core.amr.english import (
    OBJECT_PRONOUNS,
    SUBJECT_PRONOUNS,
    inflect,
    joined,
    words,
)
from adversem_core.amr.parser.lexicon import TIME_WORDS
from adversem_core.amr.parser.phrases import is_date
from adversem_core.amr.syntax.words import Kind, Word, is_contiguous, phrase_of
from adversem_core.amr.verbalizer.clause import Clause, Verb
from adversem_core.amr.verbalizer.draft import Draft, cannot_word, require

_NO_PASSIVE = words(
    "be become befall come contain cost date do equal escape exist feature fit get give go have "
    "include involve lack last leave marry mean measure meet number reach remain resemble run "
    "star stay suit take total turn want weigh span average join quit enter divorce act appear "
    "rank border experience undergo spend work live die graduate say show"
)
# Their object is often followed by a complement, which spaCy takes for a part of it.
_TWO_OBJECTS = words("appoint ask call consider declare deem dub elect find keep label name tell")
_NO_ACTIVE = words("know call refer measure rank bear term name list classify come go")
_POINTING_BACK = words(
    "he she it they him her them his its their hers theirs himself herself itself themselves "
    "own same other another such there"
)


def say_focus(draft: Draft, node: str) -> Clause:
    word, clause = draft.word(node), draft.surface.clause(draft.main)
    require(clause.verb and not clause.opening, "the clause is not a simple one")
    require(not draft.main.is_existential, 'the clause opens with "there"')
    require_no_pointing_back(draft, moved=word)
    match draft.hints.focus:
        case "voice":
            return (
                _passive(draft, word, clause)
                if word.dep == "dobj"
                else _active(draft, word, clause)
            )
        case "inversion":
            return _inverted(draft, word, clause)
        case "cleft" if word is draft.main.subject:
            relative = "who" if draft.hints.person else "that"
            return _cleft(draft, joined(clause.subject, relative, clause.predicate))
        case "cleft":
            phrase, remainder = extracted(draft, word)
            return _cleft(draft, f"{phrase} that {remainder}")
        case "fronting":
            phrase, remainder = extracted(draft, word)
            return remainder.opened_by(phrase)


def require_no_pointing_back(draft: Draft, moved: Word) -> None:
    """But for a plain "them" that moves itself: an object cannot stand for its own subject."""
    later = draft.surface.words[draft.main.finite.index :]
    later = [word for word in later if not (word is moved and word.lower in SUBJECT_PRONOUNS)]
    require(not any(word.lower in _POINTING_BACK for word in later), "a pronoun needs its order")


def _cleft(draft: Draft, rest: str) -> Clause:
    return Clause("it", Verb.of("be", past=draft.main.is_past), rest)


def extracted(draft: Draft, word: Word) -> tuple[str, Clause]:
    """The prepositional phrase around *word*, and the clause without it."""
    preposition = word.head
    if preposition is None or word.dep != "pobj" or preposition.head is not draft.main.verb:
        raise cannot_word("the phrase does not belong to the main verb")
    phrase, sentence = phrase_of(preposition), draft.source.sentence
    before, after = sentence.before(preposition), sentence.after(phrase[-1])
    require(before and before.index >= draft.main.verb.index and is_contiguous(phrase), "misplaced")
    require(is_date(word) or (before and not before.is_name), "the phrase may be part of a title")
    is_last = phrase[-1] is draft.surface.words[-1]
    require(is_last or (after and after.lower in {"in", "on", "at", "by"}), "more depends on it")
    # After another verb's words, a phrase may be theirs: "was a film made by her in 1990".
    between = draft.surface.words[draft.main.verb.index + 1 : preposition.index]
    require(not any(other.is_verb for other in between), "the phrase may belong to another verb")
    said = draft.surface.say(phrase)
    draft.surface.drop(phrase)
    remainder = draft.surface.clause(draft.main)
    require(remainder.rest or draft.main.verb.lemma != "be", "nothing would be left to say")
    return said, remainder


def _passive(draft: Draft, theme: Word, clause: Clause) -> Clause:
    verb, phrase = draft.main.verb, phrase_of(theme)
    require(
        theme.head is verb and verb.lemma not in _NO_PASSIVE | _TWO_OBJECTS,
        "the verb has no natural passive",
    )
    particle = verb.dependent("prt")
    require(phrase[0].index == (particle or verb).index + 1, "the object does not follow the verb")
    is_determined = (
        theme.is_name or theme.tag in {"NNS", "PRP"} or theme.dependent("det", "poss", "nummod")
    )
    require(is_determined and not is_date(theme), "the object is no noun phrase of its own")
    is_plain = not any(
        w.index > theme.index and w.dep in {"amod", "advmod", "relcl", "advcl"}
        for w in theme.children
    )
    require(is_plain, "what follows the object may be no part of it")
    after = _adjuncts_after(draft, phrase)
    participle = joined(inflect(verb.lemma, "VBN"), particle.text if particle else None)
    agent = OBJECT_PRONOUNS.get(clause.subject.lower(), clause.subject)
    return _revoiced(draft, clause, theme, "be", joined(participle, "by", agent, after))


def _active(draft: Draft, agent: Word, clause: Clause) -> Clause:
    verb, by = draft.main.verb, draft.main.verb.dependent("agent")
    require(
        by and agent.head is by and draft.main.is_passive, "the node is neither object nor agent"
    )
    require(verb.lemma not in _NO_ACTIVE and not is_date(agent), '"by" may name no agent here')
    require(phrase_of(agent)[0].index == verb.index + 2, "the agent does not follow the verb")
    require(agent.is_name or agent.tag == "NNS" or agent.dependent("det", "poss"), "a means")
    after = _adjuncts_after(draft, phrase_of(agent))
    theme = OBJECT_PRONOUNS.get(clause.subject.lower(), clause.subject)
    return _revoiced(draft, clause, agent, verb.lemma, joined(theme, after))


def _adjuncts_after(draft: Draft, phrase: list[Word]) -> str:
    """What follows a phrase that is about to move; it must not depend on that phrase."""
    verb, subject = draft.main.verb, draft.main.subject.subtree()
    after = draft.surface.words[phrase[-1].index + 1 :]
    require(is_contiguous(phrase) and not any(w.text == "," for w in phrase + subject), "an aside")
    require(
        not verb.dependent("xcomp", "ccomp", "dative", "oprd", "advcl", "acomp"), "a complement"
    )
    require(not after or after[0].dep == "prep", "what follows the phrase may belong to it")
    is_measured = after and after[0].lower in {"before", "after"} and phrase[-1].lemma in TIME_WORDS
    require(not is_measured, "the phrase ends in a time that belongs to what follows")
    for preposition in (word for word in after + phrase if word.dep == "prep"):
        target = preposition.dependent("pobj")
        is_time = target is not None and is_date(target)
        if preposition in phrase:
            require(not is_time, "a date in the phrase may belong to the verb")
        elif preposition.head is verb:
            require(is_time, "a phrase after the object may belong to it")
    return draft.surface.say(after)


def _revoiced(draft: Draft, clause: Clause, subject: Word, lemma: str, rest: str) -> Clause:
    """The clause with a new subject and main verb, in its old tense, mood and polarity."""
    main = draft.main
    auxiliaries = [word.lemma for word in main.verb.dependents("aux")]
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
    said = draft.surface.phrase(subject)
    said, plural = SUBJECT_PRONOUNS.get(said, said), _is_plural(subject)
    require(said != "I", "the first person")
    if main.finite.tag == "MD":
        verb, rest = clause.verb, joined(lemma, rest)
    elif auxiliaries == ["have"]:
        verb = Verb.of("have", past=main.is_past, plural=plural, auxiliary=True)
        rest = joined(inflect(lemma, "VBN"), rest)
    else:
        verb = Verb.of(lemma, past=main.is_past, plural=plural)
    revoiced = Clause(said, verb, rest)
    if not clause.negator:
        return revoiced
    is_definite = subject.is_name or any(w.lower == "the" for w in subject.dependents("det"))
    require(is_definite and main.subject.is_name, "the negation would change its scope")
    negator = "never" if clause.negator == "never" else "not"
    return revoiced.negated(negator, contract=clause.negator == "n't")


def _is_plural(head: Word) -> bool:
    if head.is_name:
        require(
            not (head.dependent("det") and head.text.endswith("s")), "the name's number is unclear"
        )
    return head.tag == "NNS" or head.lower in {"them", "us", "you", "these", "those"}


def _inverted(draft: Draft, subject: Word, clause: Clause) -> Clause:
    """ "Paris is the capital" as "the capital is Paris"; "Pell is a port" as "one port is Pell"."""
    main, noun = draft.main, draft.main.verb.dependent("attr")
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
    require(not any(w.dependent("det") for w in predicate if w.dep == "conj"), "two noun phrases")
    require(
        not main.verb.dependent("advcl", "ccomp", "xcomp", "advmod"), "more depends on the verb"
    )
    of_verb = [
        word for phrase in main.verb.dependents("prep", "npadvmod") for word in phrase.subtree()
    ]
    require(all(word.kind is not Kind.NUMBER for word in of_verb), "a time belongs to the verb")
    require(predicate[1].lower != "part", "nothing is an example of a part")
    said = draft.surface.say(predicate[1:])
    article = "the" if predicate[0].lower == "the" else draft.hints.words or "one"
    opening = joined(article, said) if article in {"the", "one"} else joined(article, clause.rest)
    singular = Verb.of("be", past=main.is_past)
    return replace(clause, subject=opening, verb=singular, rest=clause.subject)
