"""Which label each of a classifier's outputs stands for."""

from adversem_core.errors import AdversemError
from adversem_core.labels import Label, label_named
from adversem_core.models.hub import ModelFiles


def class_labels(model: ModelFiles) -> tuple[Label, ...]:
    """The label of each output, matched by name: models differ in the order of their classes."""
    names = (model.base or model).read_json("config.json").get("id2label", {})
    ordered = [str(names[index]) for index in sorted(names, key=int)]
    labels = [label_named(name) for name in ordered]
    known = tuple(label for label in labels if label is not None)
    if Label.SUPPORTS not in known or len(set(known)) != len(ordered) or len(known) < 2:
        raise AdversemError(
            f"Cannot tell what the classes of {model.name} mean: {', '.join(ordered) or 'unnamed'}. "
            "Use an NLI classifier, or name its classes under id2label in its config.json, "
            "for example entailment, neutral and contradiction."
        )
    return known
