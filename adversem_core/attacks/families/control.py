"""The control, which shows what parsing and verbalizing do by themselves."""

from random import Random

from adversem_core.attacks.base import Example, GraphEdit, Group, Target, attack
from adversem_core.labels import Convention, Relation


@attack(
    group=Group.CONTROL,
    relations=[Relation.EQUIVALENT],
    convention=Convention.KEEP,
    example=Example("Marie Curie was born in Warsaw.", "Marie Curie was born in Warsaw."),
)
def round_trip(target: Target, wording: str, random: Random) -> GraphEdit:
    """Parse the claim and verbalize its graph again, with no edit."""
    return GraphEdit(target.graph, Relation.EQUIVALENT)
