"""Making a claim more specific: a topic, a source, or a further event."""

import re
from random import Random

from adversem_core.amr.declined import Declined
from adversem_core.amr.gazetteer import COUNTRY_BY_NAME
from adversem_core.amr.graphs import named
from adversem_core.amr.syntax.words import phrase_of
from adversem_core.amr.verbalizer import Hints
from adversem_core.attacks.base import Change, Example, GraphEdit, Group, Target, attack
from adversem_core.attacks.evidence.nouns import FIELD_OF
from adversem_core.attacks.evidence.predications import new_predications
from adversem_core.labels import Convention, Label, Relation

_INVENTED_SOURCES = (
    "(i / insider :mod (i2 / industry))",
    "(r / report :mod (r2 / recent))",
    "(r / researcher)",
    "(r / record :mod (o / official))",
    "(j / journalist :mod (l / local))",
)
_INVENTED_EVENTS = (
    "(p / prompt-02 :ARG1 (d / debate :mod (p2 / public)))",
    "(i / inspire-01 :ARG1 (d / documentary :mod (r / radio)))",
    "(c / cause-01 :ARG1 (d / dispute :mod (l / legal)))",
)
_CREDITING_VERBS = frozenset({"say", "report", "state", "confirm", "announce", "find", "estimate"})


@attack(
    group=Group.KEPT,
    relations=[Relation.EQUIVALENT],
    convention=Convention.KEEP,
    changes=[Change.ADDITION],
    wordings={"speaking of": 2, "on the subject of": 2, "turning to": 1, "on the topic of": 1},
    test_only=["turning to"],
    example=Example("Jaws is a film.", "Speaking of cinema, Jaws is a film."),
)
def topic_addition(target: Target, wording: str, random: Random) -> GraphEdit:
    """Set the claim against a background topic that its evidence suggests. No fact is added."""
    # Names keep their capitals, and so match no field.
    nouns = re.findall(r"[\w-]+", f"{target.evidence.text} {target.parse.text}")
    fields = [
        f for noun in nouns if (f := FIELD_OF.get(noun) or FIELD_OF.get(noun.removesuffix("s")))
    ]
    places = [
        w.text
        for w in target.parse.sentence.words[1:]
        if w.text in COUNTRY_BY_NAME and not w.dependent("det")
    ]
    subject = target.parse.clause.subject
    if (
        subject.is_name
        and (kind := target.evidence.kind_of(subject.text))
        and kind[0].lower in FIELD_OF
    ):
        fields = [FIELD_OF[kind[0].lower]]
    if fields:
        topic = f"(t / {max(fields, key=fields.count).replace(' ', '-')})"
    elif places:
        topic = named("country", places[0])
    else:
        raise Declined("no topic was found in the claim or its evidence")
    graph = target.graph.attaching(target.graph.root, ":topic", topic)
    return GraphEdit(graph, Relation.EQUIVALENT, Hints(words=wording))


@attack(
    group=Group.KEPT,
    relations=[Relation.UNKNOWN, Relation.STRONGER, Relation.EQUIVALENT],
    convention=Convention.KEEP,
    changes=[Change.ADDITION],
    wordings={
        "credited by the evidence": 1000,
        "according to, last": 3,
        "according to, first": 2,
        "according to the evidence": 2,
        "confirm that": 3,
        "reveal that": 2,
    },
    test_only=["reveal that"],
    example=Example("Kyoto is in Japan.", "Kyoto is in Japan, according to recent reports."),
)
def source_addition(target: Target, wording: str, random: Random) -> GraphEdit:
    """Attribute the claim to a source: one that the evidence credits with it, the evidence
    itself, or an invented one."""
    graph, top = target.graph, target.graph.root
    if any(word.lower == "according" for word in target.parse.sentence.words):
        raise Declined("the claim already names a source")
    if wording == "credited by the evidence":
        name, grounding = _credited_source(target)
        graph = graph.attaching(top, ":source", named("thing", name))
        return GraphEdit(graph, Relation.STRONGER, Hints(place="before"), grounding)
    if wording == "according to the evidence":
        if target.label not in (Label.SUPPORTS, Label.REFUTES):
            raise Declined("the evidence takes no side")
        graph = graph.attaching(top, ":source", "(e / evidence)")
        return GraphEdit(graph, Relation.EQUIVALENT, Hints(place="before"))
    source = random.choice(_INVENTED_SOURCES)
    if wording.endswith(" that"):  # only what is so can be confirmed or revealed
        pattern = f"(c / {wording.split()[0]}-01 :ARG0 {source} :ARG1 CLAIM)"
        return GraphEdit(graph.wrapped(pattern), Relation.STRONGER)
    hints = Hints(place="before" if wording.endswith("first") else "after")
    return GraphEdit(graph.attaching(top, ":source", source), Relation.UNKNOWN, hints)


def _credited_source(target: Target) -> tuple[str, str]:
    """A name to which the evidence attributes the very words of the claim."""
    claim = target.parse.text.rstrip(".").casefold()
    is_quoted = target.label is Label.SUPPORTS and claim in target.evidence.text.casefold()
    for statement in target.evidence.statements if is_quoted else ():
        if statement.parse.doubt or claim not in statement.text.casefold():
            continue
        clause, words = statement.parse.clause, statement.parse.sentence.words
        source = None
        if [word.lower for word in words[:2]] == ["according", "to"]:
            source = words[1].dependent("pobj")
        elif clause.verb.lemma in _CREDITING_VERBS and not clause.negator:
            source = clause.subject if clause.verb.dependent("ccomp") else None
        if source is not None and source.is_name:
            phrase = statement.parse.sentence.text_of(phrase_of(source))
            return re.sub("^The ", "the ", phrase), statement.cited
    raise Declined("the evidence credits no source with the claim")


@attack(
    group=Group.KEPT,
    relations=[Relation.STRONGER],
    convention=Convention.KEEP,
    changes=[Change.ADDITION],
    wordings={"and": 2, "who, which": 1, "invented": 1},
    test_only=["who, which"],
    last_resort=["invented"],
    example=Example(
        "Frida Kahlo was born in 1907.",
        "Frida Kahlo was born in 1907 and painted self-portraits.",
        evidence="Frida Kahlo was born in 1907. Frida Kahlo painted self-portraits.",
    ),
)
def subevent_addition(target: Target, wording: str, random: Random) -> GraphEdit:
    """Add a related event or fact: one that the evidence states of the subject if there is one,
    else an invented one."""
    graph = target.graph
    if wording == "invented":
        event = random.choice(_INVENTED_EVENTS)
        return GraphEdit(graph.attaching(graph.root, ":subevent", event), Relation.STRONGER)
    name = target.subject_name
    subject = next(
        (node for node in graph.concepts if graph.name_of(node) == name.strip('"“”')), None
    )
    predications = list(new_predications(target.evidence, name, target.parse))
    if subject is None or not predications:
        raise Declined("the evidence says nothing more of the subject")
    is_person = target.evidence.is_person(name)
    if wording == "who, which" and is_person is None:
        raise Declined("the evidence does not show whether the subject is a person")
    added = random.choice(predications)
    joint = graph.wrapped("(a / and :op1 CLAIM)")
    joint = joint.attaching(joint.root, ":op2", added.graph, SUBJECT=subject)
    hints = Hints(
        added.words, place="after" if wording == "and" else "inside", person=bool(is_person)
    )
    return GraphEdit(joint, Relation.STRONGER, hints, added.statement.cited)
