"""Judges: whatever decides whether evidence supports a claim. Each is named by a spec."""

from collections.abc import Collection

from adversem_core.errors import AdversemError
from adversem_core.judges.base import Judge
from adversem_core.judges.classifier import ClassifierJudge
from adversem_core.judges.prompted import PromptedJudge
from adversem_core.labels import Label
from adversem_core.llm.engine import Engine
from adversem_core.models.hub import find_model

OWN_JUDGES = ("base", "regular", "adversarial")


def is_prompted(spec: str) -> bool:
    return spec.startswith("llm:")


def judge_from_spec(
    spec: str, engine: Engine | None = None, labels: Collection[Label] = ()
) -> Judge:
    """An llm: judge asks through *engine*, and is offered the *labels* that the data has."""
    match spec.partition(":"):
        case "hf", _, model if model:
            return ClassifierJudge(find_model(model))
        case "llm", _, model if model and engine:
            return PromptedJudge(engine, model, labels)
    raise AdversemError(
        f"Unknown judge {spec!r}. Write hf:MODEL_OR_FOLDER for a transformers classifier, "
        f"llm:MODEL for a chat model, or name one of the run's own: {', '.join(OWN_JUDGES)}."
    )
