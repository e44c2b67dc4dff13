"""Each check, triggered by an attack that does not do what it declares."""

from dataclasses import replace

import pytest

from adversem_core import Change, Example, GraphEdit, Relation, WordEdit, attack
from adversem_core.config.settings import GenerateSettings
from adversem_core.generation.generator import ENTAILMENT_REASON, load_generator
from adversem_core.generation.outcomes import Request
from adversem_core.labels import Label

CLAIM = "Mary Shelley wrote Frankenstein in 1818."
SAME, OPPOSITE = Relation.EQUIVALENT, Relation.CONTRADICTORY


def outcomes(generator, *edits):
    declare = attack(
        relations=[SAME, OPPOSITE],
        changes=[Change.POLARITY, Change.ADDITION],
        example=Example("", ""),
    )
    chains = {
        str(n): [declare(lambda target, wording, random, edit=edit: edit(target))]
        for n, edit in enumerate(edits)
    }
    return generator.generate([Request("1", CLAIM, (), Label.SUPPORTS, False, chains)])[0]


def negated(target):
    return target.graph.toggling_polarity(target.graph.root)


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (lambda t: GraphEdit(negated(t), Relation.WEAKER), "not one that the attack declares"),
        (
            lambda t: GraphEdit(t.graph.copy_with((t.graph.root, ":mod", "z9")), SAME),
            "not well formed",
        ),
        (
            lambda t: GraphEdit(negated(t).renaming(t.graph.root, "read-01"), OPPOSITE),
            "undeclared way",
        ),
        (lambda t: GraphEdit(negated(t), SAME), "polarity does not fit"),
        (lambda t: GraphEdit(t.graph, SAME), "same as the claim"),
    ],
)
def test_rule_checks(generator, edit, reason):
    (variant,) = outcomes(generator, edit)
    assert variant.status == "rejected"
    assert reason in variant.reason


@pytest.mark.parametrize(
    ("said", "lost"),
    [
        ("Shelley did not write Frankenstein in 1818.", "Mary Shelley"),
        ("Mary Shelley did not write Frankenstein in 18180.", "1818"),
    ],
)
def test_a_verbalizer_that_loses_a_name_or_a_number(generator, said, lost):
    class Careless:
        parse = generator.backend.parse

        def verbalize(self, source, edited, hints):
            return said

    (variant,) = outcomes(
        replace(generator, backend=Careless()), lambda t: GraphEdit(negated(t), OPPOSITE)
    )
    assert (variant.status, variant.detail, variant.text) == ("rejected", lost, said)


def test_an_attack_that_raises_fails_its_own_row_alone(generator):
    broken, sound = outcomes(generator, lambda t: 1 / 0, lambda t: GraphEdit(negated(t), OPPOSITE))
    assert (broken.status, sound.status) == ("failed", "kept")
    assert "ZeroDivisionError" in broken.detail


def test_the_entailment_model_vetoes_a_false_relation():
    def saying(verb, relation):
        return lambda t: WordEdit({t.parse.clause.verb: verb}, relation)

    edits = [saying(v, r) for v in ("never wrote", "authored") for r in (SAME, OPPOSITE)]
    made = outcomes(load_generator(GenerateSettings(), 0), *edits)
    assert [variant.reason for variant in made] == [
        ENTAILMENT_REASON,
        None,
        None,
        ENTAILMENT_REASON,
    ]
