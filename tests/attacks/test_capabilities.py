"""The capability tests on the claim. The cases are model-labelled."""

import re

import pytest

from adversem_core.labels import Label

S, R, NEI, _ = Label
WANTED = [
    ("order_swap", "list", "Ada Finch was an author and poet.", R, R, "was a poet and author"),
    (
        "order_swap",
        "time and place",
        "Ada Finch was born in Leeds in 1921.",
        NEI,
        NEI,
        r"in 1921 in Leeds\.$",
    ),
    (
        "argument_swap",
        "symmetric",
        "Spain does not border Italy.",
        S,
        S,
        "^Italy does not border Spain",
    ),
    (
        "argument_swap",
        "converse",
        "Saturn is smaller than Jupiter.",
        R,
        R,
        "^Jupiter is larger than Saturn",
    ),
    (
        "argument_swap",
        "one-way",
        "Tom Hale is the father of Peter Moss.",
        S,
        R,
        "^Peter Moss is the father of Tom",
    ),
    (
        "proposition_removal",
        "plain",
        "Ada Finch was born in Leeds and died in Rome.",
        S,
        S,
        r"in Leeds\.$",
    ),
]
DECLINED = [
    ("order_swap", "Ada Finch is a former singer and actress.", S),
    ("order_swap", "The band is known as Tom Hale and Peter Moss.", S),
    ("order_swap", "Tom Hale and Peter Moss were born in 1950 and 1960 respectively.", S),
    ("order_swap", "It stars Tom Hale, Lucy Grant and Peter Moss as Bo, Cy and Di.", S),
    ("argument_swap", "Tom Hale admired Peter Moss.", S),
    ("argument_swap", "Spain borders France to the north.", S),
    ("argument_swap", "Tom Hale is the father of Peter Moss.", R),
    ("proposition_removal", "Ada Finch was a poet and painter.", R),
    ("proposition_removal", "Ada Finch was not a poet and painter.", S),
    ("proposition_removal", "Ann Mercer wrote and directed Quiet Harbour.", S),
]


@pytest.mark.parametrize(("name", "wording", "claim", "old", "new", "text"), WANTED)
def test_an_edit_and_its_label(every_wording, name, wording, claim, old, new, text):
    found = {each.wording: each for each in every_wording(claim, name, label=old)}
    assert all(each.is_sound for each in found.values())
    assert found[wording].label is new
    assert re.search(text, found[wording].text)


@pytest.mark.parametrize(("name", "claim", "label"), DECLINED)
def test_an_edit_that_might_be_wrong_is_declined(every_wording, name, claim, label):
    assert every_wording(claim, name, label=label) == []
