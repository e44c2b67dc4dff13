"""One learner for each kind of model: how it reads a row, what its loss is, and how it is saved."""

from typing import Any

from adversem_core.models.kinds import ModelKind
from adversem_core.training.learners.base import Learner
from adversem_core.training.learners.chat import ChatLearner
from adversem_core.training.learners.classifier import ClassifierLearner
from adversem_core.training.learners.sembert import SemBertLearner
from adversem_core.training.learners.vote import VoteLearner
from adversem_core.training.plan import Job


def choose_learner(job: Job) -> type[Learner[Any]]:
    """Return the class that trains the job's base model in its architecture."""
    if job.sembert:
        return SemBertLearner
    if job.settings.architecture == "vote":
        return VoteLearner
    return ChatLearner if job.base.used_as is ModelKind.CHAT else ClassifierLearner


def learner_for(job: Job, **loading: Any) -> Learner[Any]:
    """Load the job's model. *loading* goes to `from_pretrained`."""
    return choose_learner(job)(job, **loading)
