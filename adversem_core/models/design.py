"""`design.json`: how a judge's folder reads a claim, where that is not as a plain classifier does."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from adversem_core.config.settings import Join, TagSet
from adversem_core.errors import AdversemError

DESIGN = "design.json"


class _Design(BaseModel, frozen=True):
    version: Literal[1] = 1

    def save(self, folder: Path) -> None:
        (folder / DESIGN).write_text(f"{self.model_dump_json(indent=2)}\n", encoding="utf-8")


class VoteDesign(_Design, frozen=True):
    architecture: Literal["vote"] = "vote"


class SemBertDesign(_Design, frozen=True):
    architecture: Literal["sembert"] = "sembert"
    tag_set: TagSet
    #: In the order of their embeddings. The first stands for no proposition.
    tags: tuple[str, ...]
    tag_size: int
    max_propositions: int
    join: Join
    #: What labelled its training texts, and so must label those that it judges.
    spacy_model: str
    role_model: str | None


Design = Annotated[VoteDesign | SemBertDesign, Field(discriminator="architecture")]


def design_in(folder: Path) -> Design | None:
    if not (path := folder / DESIGN).is_file():
        return None
    try:
        return TypeAdapter(Design).validate_json(path.read_bytes())
    except ValidationError:
        raise AdversemError(
            f"{path} is damaged, or comes from a later AdvERSEM. Upgrade, or train the judge again."
        ) from None
