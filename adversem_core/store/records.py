"""Small JSON records in a store that must not be guessed at when they are damaged."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError

from adversem_core.errors import AdversemError
from adversem_core.store.base import Store

Model = TypeVar("Model", bound=BaseModel)


def read_record(store: Store, name: str, kind: type[Model]) -> Model | None:
    stored = store.read(name)
    try:
        return None if stored is None else kind.model_validate_json(stored)
    except ValidationError:
        raise AdversemError(
            f"{store.address(name)} is damaged. Restore it, or delete it to go on without it."
        ) from None
