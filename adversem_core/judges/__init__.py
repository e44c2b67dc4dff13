"""Judges: whatever decides whether evidence supports a claim. Each is named by a spec."""

from adversem_core.errors import AdversemError
from adversem_core.judges.base import Judge
from adversem_core.judges.classifier import ClassifierJudge
from adversem_core.models.hub import find_model

OWN_JUDGES = ("base", "regular", "adversarial")


def judge_from_spec(spec: str) -> Judge:
    kind, _, argument = spec.partition(":")
    if kind != "hf" or not argument:
        raise AdversemError(
            f"Unknown judge {spec!r}. Write hf:MODEL_OR_FOLDER for a transformers classifier, or "
            f"name one of the run's own: {', '.join(OWN_JUDGES)}."
        )
    return ClassifierJudge(find_model(argument))
