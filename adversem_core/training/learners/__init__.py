"""One learner for each kind of model: how it reads a row, what its loss is, and how it is saved."""

from typing import Any

from adversem_core.training.learners.base import Learner
from adversem_core.training.learners.chat import ChatLearner
from adversem_core.training.learners.classifier import ClassifierLearner
from adversem_core.training.learners.sembert import SemBertLearner
from adversem_core.training.learners.vote import VoteLearner
from adversem_core.training.plan import Job


def learner_for(job: Job, **loading: Any) -> Learner[Any]:
    """*loading* goes to `from_pretrained`."""
    if job.sembert:
        return SemBertLearner(job, **loading)
    if job.settings.architecture == "vote":
        return VoteLearner(job, **loading)
    kind = ChatLearner if job.base.is_chat_model else ClassifierLearner
    return kind(job, **loading)
