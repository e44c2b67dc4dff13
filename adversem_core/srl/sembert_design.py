"""The SemBERT design that the settings ask for."""

from adversem_core.config.settings import Settings
from adversem_core.models.design import SemBertDesign
from adversem_core.models.hub import find_model
from adversem_core.srl.tags import vocabulary


def sembert_design(settings: Settings) -> SemBertDesign | None:
    """None if the settings ask for another architecture."""
    train, model = settings.train, settings.roles.model
    if train.architecture != "sembert":
        return None
    if model and not (files := find_model(model)).revision:
        model = str(files.folder)  # so that the judge finds it from any working folder
    return SemBertDesign(
        tag_set=train.tags,
        tags=vocabulary(train.tags),
        tag_size=train.tag_size,
        max_propositions=train.max_propositions,
        join=train.join,
        spacy_model=settings.generate.spacy_model,
        role_model=model,
    )
