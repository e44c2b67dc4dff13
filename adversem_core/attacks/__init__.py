"""The attack catalogue, and the names needed to write an attack of one's own."""

from adversem_core.attacks.base import (
    Attack,
    Change,
    EvidenceEdit,
    Example,
    GraphEdit,
    Group,
    Target,
    WordEdit,
    attack,
)
from adversem_core.labels import Convention, Effect, Relation
from adversem_core.semantics.declined import Declined
from adversem_core.semantics.verbalizer import Hints

__all__ = [
    "Attack",
    "Change",
    "Convention",
    "Declined",
    "Effect",
    "EvidenceEdit",
    "Example",
    "GraphEdit",
    "Group",
    "Hints",
    "Relation",
    "Target",
    "WordEdit",
    "attack",
]
