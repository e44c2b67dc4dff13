"""Wording a predicate that has been moved under a noun, or out from under one."""

from dataclasses import replace

from adversem_core.amr.english import article_for, joined
from adversem_core.amr.graphs import INSTANCE
from adversem_core.amr.syntax.words import phrase_of
from adversem_core.amr.verbalizer.clause import Clause, Verb
from adversem_core.amr.verbalizer.draft import Draft, require
from adversem_core.amr.verbalizer.focus import extracted, require_no_pointing_back


def say_description(draft: Draft, noun: str, entity: str) -> Clause:
    """A new noun said of an old entity, whose place in the claim it takes: "X is someone who…"."""
    for holder, role in draft.after.holders(noun):
        require(draft.take((holder, role, entity)), "the noun takes no old role")
        draft.take((holder, role, noun))
    concept, word, main = draft.take_new(noun), draft.word(entity), draft.main
    is_first = main.subject.subtree()[0].index == 0 and not main.is_existential
    require(is_first and not any(w.text == "," for w in main.subject.subtree()), "an opening")
    copula = Verb.of("be", past=draft.hints.past)
    if word is not main.subject:
        require_no_pointing_back(draft, moved=word)
        said = draft.surface.phrase(word)
        phrase, remainder = extracted(draft, word)
        return Clause(said, copula, f"the {concept} {phrase.split()[0]} which {remainder}")
    require(main.finite.lower not in {"are", "were", "am"} and main.finite.tag != "VBP", "a plural")
    require(
        not any(verb.dependent("nsubj", "nsubjpass") for verb in main.verb.conjuncts()[1:]),
        "two subjects",
    )
    subject = phrase_of(main.subject)
    predicate = draft.surface.say(draft.surface.words[subject[-1].index + 1 :])
    require(predicate[:1].isalpha(), "the verb is contracted or set off")
    description = concept if concept.startswith("some") else f"{article_for(concept)} {concept}"
    relative = "who" if draft.hints.person else "that"
    return Clause(draft.surface.say(subject), copula, joined(description, relative, predicate))


def say_unfolded_modifiers(draft: Draft) -> None:
    """A modifier made a predicate of its own: "an English actor" as "an actor who is English"."""
    for node, role, concept in sorted(draft.added):
        if (role, concept) != (INSTANCE, "have-mod-91"):
            continue
        noun, modifier = draft.take_role(node, ":ARG1"), draft.take_role(node, ":ARG2")
        if noun is None or modifier is None or not draft.take((noun, ":mod", modifier)):
            return
        draft.take_new(node)
        head, adjective = draft.word(noun), draft.word(modifier)
        require(head is draft.surface.words[-1] and not adjective.children, "more follows the noun")
        following = draft.source.sentence.words[adjective.index + 1]
        require(following.text.islower(), "the adjective may belong to a name")
        copula = Verb.of("be", past=draft.main.is_past, plural=head.tag == "NNS")
        relative = "who" if draft.hints.person else "that"
        draft.surface.rewrite(adjective, following.text)
        draft.surface.drop([following])
        ending = joined(relative, copula.form, adjective.text)
        last = adjective if following is head else head
        draft.surface.rewrite(last, joined(head.text, ending))


def say_named_existent(draft: Draft, clause: Clause) -> Clause:
    """ "There is a band called Scandal" as "Scandal is a band", once the naming has left the graph."""
    noun = draft.after.root
    entity = draft.take_role(noun, ":domain") if not draft.is_new(noun) else None
    if entity is None:
        return clause
    name, head = phrase_of(draft.word(entity)), draft.word(noun)
    naming = draft.source.sentence.words[name[0].index - 1]
    require(name[-1] is draft.surface.words[-1] and head.tag == "NN", "more follows the name")
    require(naming.lemma in {"call", "name"} and naming.dep == "acl", "no naming")
    described = draft.surface.words[phrase_of(head)[0].index : naming.index]
    require(described[0].lower in {"a", "an"} and described[-1].text != ",", "no indefinite noun")
    for node in set(draft.before.concepts) - set(draft.after.concepts):
        if draft.word(node) is naming:
            draft.take_loss_of(node)
    copula = Verb.of("be", past=draft.main.is_past)
    return replace(
        clause, subject=draft.surface.say(name), verb=copula, rest=draft.surface.say(described)
    )
