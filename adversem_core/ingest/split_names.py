"""The names that files give to splits."""

import re
from collections.abc import Sequence

from adversem_core.records import Split

_NAMES = {
    Split.TRAIN: "train training",
    Split.DEV: "dev development val valid validation",
    Split.TEST: "test testing",
}
_SPLITS = {name: split for split, names in _NAMES.items() for name in names.split()}


def split_named(name: str) -> Split | None:
    """
    >>> print(*map(split_named, ["Validation", "data/test-00001.parquet", "latest", "train_test"]))
    dev test None None
    """
    found = {_SPLITS[word] for word in re.findall("[a-z]+", name.casefold()) if word in _SPLITS}
    return found.pop() if len(found) == 1 else None


def splits_of_files(names: Sequence[str]) -> list[Split | None]:
    """A lone test.csv is just a file. Names are splits once two of them differ."""
    splits = [split_named(name.rpartition("/")[2]) or split_named(name) for name in names]
    return splits if len(set(splits) - {None}) > 1 else [None] * len(names)
