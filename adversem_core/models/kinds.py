"""What a model was built for, going by its config. Weights cannot tell, as heads share names."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any


class ModelKind(StrEnum):
    """Each value names the kind in a message."""

    CLASSIFIER = "a sequence classifier"
    CHAT = "a chat model"
    TOKEN_CLASSIFIER = "a token classifier"
    SCORER = "a reranker or regression model"
    QUESTION_ANSWERING = "a question-answering model"
    MULTIPLE_CHOICE = "a multiple-choice model"
    MASKED = "a masked language model"
    GENERATOR = "a sequence-to-sequence or multimodal model"
    EMBEDDER = "a sentence embedder"
    ENCODER = "a bare encoder"
    OTHER = "a model of an unknown kind"


_BY_SUFFIX = {
    "ForSequenceClassification": ModelKind.CLASSIFIER,
    "ForCausalLM": ModelKind.CHAT,
    "WithLMHeadModel": ModelKind.MASKED,
    "LMHeadModel": ModelKind.CHAT,
    "ForTokenClassification": ModelKind.TOKEN_CLASSIFIER,
    "ForQuestionAnswering": ModelKind.QUESTION_ANSWERING,
    "ForMultipleChoice": ModelKind.MULTIPLE_CHOICE,
    "ForMaskedLM": ModelKind.MASKED,
    "ForPreTraining": ModelKind.MASKED,
    "ForConditionalGeneration": ModelKind.GENERATOR,
    "Model": ModelKind.ENCODER,
}
#: By an adapter's `task_type`.
ADAPTER_KINDS = {
    "SEQ_CLS": ModelKind.CLASSIFIER,
    "CAUSAL_LM": ModelKind.CHAT,
    "TOKEN_CLS": ModelKind.TOKEN_CLASSIFIER,
    "QUESTION_ANS": ModelKind.QUESTION_ANSWERING,
    "SEQ_2_SEQ_LM": ModelKind.GENERATOR,
    "FEATURE_EXTRACTION": ModelKind.ENCODER,
}


def read_kind(config: Mapping[str, Any]) -> ModelKind | None:
    """Return the kind that a model's config states, or None if it states none.

    >>> print(read_kind({"architectures": ["ModernBertForTokenClassification"]}))
    a token classifier
    """
    if not (names := config.get("architectures")):
        return None
    stated = (kind for end, kind in _BY_SUFFIX.items() for name in names if name.endswith(end))
    kind = next(stated, ModelKind.OTHER)
    has_one_output = len(config.get("id2label") or ()) == 1 or config.get("num_labels") == 1
    is_scorer = has_one_output or config.get("problem_type") == "regression"
    return ModelKind.SCORER if kind is ModelKind.CLASSIFIER and is_scorer else kind
