"""Small JSON records in a store that must not be guessed at when they are damaged."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError

from adversem_core.errors import AdversemError
from adversem_core.format_versions import refuse_if_newer
from adversem_core.store.base import Store


class Versioned(BaseModel):
    """A record whose format changes raises this default, and goes on reading the earlier ones."""

    format_version: int = 1


Model = TypeVar("Model", bound=Versioned)


def read_record(store: Store, name: str, kind: type[Model]) -> Model | None:
    if (stored := store.read(name)) is None:
        return None
    refuse_if_newer(store.address(name), stored, kind.model_fields["format_version"].default)
    try:
        return kind.model_validate_json(stored)
    except ValidationError:
        raise AdversemError(
            f"{store.address(name)} is damaged. Restore it, or delete it to go on without it."
        ) from None
