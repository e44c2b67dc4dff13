"""One learner for each kind of model: how it encodes a row, computes its loss and is saved."""

from typing import Any

from adversem_core.models.model_files import ModelKind
from adversem_core.training.job import TrainingJob
from adversem_core.training.learners.base import Learner
from adversem_core.training.learners.chat import ChatLearner
from adversem_core.training.learners.encoders import ClassifierLearner, SemBertLearner, VoteLearner


def choose_learner(job: TrainingJob) -> type[Learner[Any]]:
    """Return the class that trains the job's base model in its architecture."""
    if job.sembert:
        return SemBertLearner
    if job.settings.architecture == "vote":
        return VoteLearner
    return ChatLearner if job.base.used_as is ModelKind.CHAT else ClassifierLearner


def load_learner(job: TrainingJob, **loading: Any) -> Learner[Any]:
    """Load the job's base model into its learner. *loading* goes to `from_pretrained`."""
    return choose_learner(job)(job, **loading)
