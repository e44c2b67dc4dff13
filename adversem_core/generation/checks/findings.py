"""Holding a variant's declared relation against the one that a model finds between the two claims."""

from collections.abc import Collection
from dataclasses import replace

from adversem_core.generation.checks.rules import Rejected
from adversem_core.labels import Convention, Relation, Step

DENIED = "the checking model finds another relation"

#: What each relation implies beside itself.
_IMPLIED = {
    Relation.EQUIVALENT: {Relation.STRONGER, Relation.WEAKER},
    Relation.CONTRADICTORY: {Relation.CONTRARY},
}
_AGAINST_CONVENTION = {
    Convention.KEEP: {Relation.CONTRADICTORY, Relation.CONTRARY},
    Convention.FLIP: {Relation.EQUIVALENT, Relation.STRONGER},
}


def upheld(step: Step, found: Relation, declared: Collection[Relation]) -> Step:
    """*step* as far as the finding bears it out: it can be weakened, never strengthened.

    >>> print(upheld(Step(Relation.CONTRADICTORY), Relation.CONTRARY, list(Relation)).relation)
    contrary
    """
    # Only the evidence shows that two names are one person's, and the model does not see it.
    is_alias = step.relation is Relation.EQUIVALENT and step.grounded
    if step.relation is Relation.UNKNOWN or is_alias:
        if found not in _AGAINST_CONVENTION.get(step.convention, ()):
            return step
    elif step.relation is found or step.relation in _IMPLIED.get(found, ()):
        return step
    elif found in _IMPLIED.get(step.relation, ()) and found in declared:
        return replace(step, relation=found)
    raise Rejected(DENIED, f"{step.relation} was declared, and it finds {found}")
