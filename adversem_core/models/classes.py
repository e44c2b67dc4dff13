"""Which label each of a classifier's outputs stands for."""

from collections.abc import Mapping

from adversem_core.errors import AdversemError, unknown_name
from adversem_core.labels import Label, label_named
from adversem_core.models.design import SemBertDesign, design_in
from adversem_core.models.hub import ModelFiles
from adversem_core.models.kinds import ModelKind


class UnnamedClasses(AdversemError):
    def __init__(self, model: str, names: list[str]) -> None:
        super().__init__(
            f"Cannot tell what the classes of {model} mean: {', '.join(names)}. Name them under "
            "id2label in its config.json, for example entailment, neutral and contradiction, or "
            f"under labels in a judge file, as in labels: {{{names[0]}: SUPPORTS, …}}."
        )
        self.names = names


def class_names(model: ModelFiles, mapping: Mapping[str, Label] | None = None) -> list[str]:
    """In the order of the outputs. A model that names none has as many as *mapping*, or two."""
    names = model.config.get("id2label")
    if not names:
        return [f"LABEL_{index}" for index in range(max(2, len(mapping or ())))]
    return [str(names[index]) for index in sorted(names, key=int)]


def class_labels(
    model: ModelFiles, mapping: Mapping[str, Label] | None = None
) -> tuple[Label, ...]:
    """The label of each output, matched by name: models differ in the order of their classes.

    *mapping* gives the label for a class's name or number, and may give two classes one label.
    """
    if not isinstance(design_in(model.folder), SemBertDesign):  # its head is in a file of its own
        model.require_kind(ModelKind.CLASSIFIER)
    names = class_names(model, mapping)
    given = {name.casefold(): label for name, label in (mapping or {}).items()}
    keys = [(name.casefold(), str(index)) for index, name in enumerate(names)]
    if strays := [name for name in mapping or () if not any(name.casefold() in k for k in keys)]:
        raise AdversemError(f"{model.name}: {unknown_name('class', strays[0], names)}")
    labels = [given.get(name) or given.get(index) or label_named(name) for name, index in keys]
    known = tuple(label for label in labels if label is not None)
    if Label.SUPPORTS not in known or len(known) != len(names) or len(set(known)) < 2:
        raise UnnamedClasses(model.name, names)
    return known
