"""What each attack on the evidence makes or declines. The cases are model-labelled."""

import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adversem_core.attacks.catalogue import load_catalogue, resolve_chains
from adversem_core.generation.outcomes import Request
from adversem_core.labels import Label

S, R, NEI, NS = Label
FILM = (
    "Quiet Harbour (film): Quiet Harbour is a 1994 American film directed by Ann Mercer, written "
    "by Tom Hale and starring Lucy Grant and Peter Moss."
)
POET = "Ada Finch: Ada Finch (4 May 1921 – 9 June 1990) was an English poet and painter."
ON_EVIDENCE = [name for name, each in load_catalogue().items() if each.effects]


@pytest.fixture
def made(every_wording):
    """Each wording's label and evidence."""

    def variants(name, claim, evidence=(), label=S):
        found = every_wording(claim, name, evidence=evidence, label=label)
        assert all(each.is_sound for each in found)
        return {v.wording: (v.label, " | ".join(v.evidence)) for v in found}

    return variants


WANTED = [
    (
        "evidence_value",
        "place",
        "Ada Finch was born in London.",
        (POET, "Ada Finch: She was born in London."),
        S,
        R,
        "born in (Dakar|Hanoi|Montevideo)",
    ),
    (
        "evidence_order",
        "propositions",
        "Quiet Harbour is a novel.",
        FILM,
        R,
        R,
        "written by Tom Hale, directed by Ann Mercer and starring",
    ),
    (
        "evidence_order",
        "list",
        "Ada Finch was a poet.",
        POET,
        S,
        S,
        r"1990\) was an English painter and poet",
    ),
    (
        "evidence_symmetry",
        "shared role",
        "Quiet Harbour was directed by Tom Hale.",
        FILM,
        R,
        S,
        "by Ann Mercer and Tom Hale, written",
    ),
    (
        "evidence_voice",
        "main clause",
        "Tom Hale wrote Winter Roads.",
        "Tom Hale wrote Winter Roads in 1980.",
        S,
        S,
        "^Winter Roads was written by Tom Hale",
    ),
    (
        "evidence_voice",
        "credit",
        "Quiet Harbour is a film.",
        FILM,
        S,
        S,
        r"Moss\. (Ann Mercer directed|Tom Hale wrote) the film\.$",
    ),
    (
        "evidence_number",
        "date order",
        "Ada Finch was born in 1921.",
        POET,
        S,
        S,
        r"\(May 4, 1921 – 9 June",
    ),
    (
        "evidence_value",
        "year",
        "Ada Finch was born in 1921.",
        POET,
        S,
        R,
        r"\(4 May 192[3-7] – 9 June 1990",
    ),
    (
        "evidence_value",
        "amount",
        "The Pell Bridge has 48 arches.",
        "The Pell Bridge has 48 arches.",
        S,
        R,
        "has [12]8 arches",
    ),
    (
        "evidence_value",
        "rank",
        "Saturn is the sixth planet.",
        "Saturn is the sixth planet.",
        S,
        R,
        "(seven|eigh|nin)th",
    ),
    (
        "evidence_value",
        "director",
        "Quiet Harbour was directed by Ann Mercer.",
        FILM,
        S,
        R,
        r"directed by (?!Ann)\w+ \w+, written",
    ),
    (
        "evidence_proposition_removal",
        "needed",
        "Quiet Harbour was directed by Tom Hale.",
        FILM,
        R,
        NEI,
        "film written by Tom Hale and",
    ),
    (
        "evidence_proposition_removal",
        "spare",
        "Quiet Harbour was directed by Tom Hale.",
        FILM,
        R,
        R,
        "by Ann Mercer and starring",
    ),
    (
        "evidence_proposition_removal",
        "needed",
        "Ada Finch died in 1990.",
        POET,
        S,
        NEI,
        "Ada Finch was an English",
    ),
    (
        "evidence_negation",
        "of the claim",
        "Ada Finch was a poet.",
        POET,
        S,
        R,
        r"^Ada Finch: Ada Finch was not a poet\.$",
    ),
    (
        "evidence_negation",
        "of the claim",
        "Ada Finch got married.",
        "Ada Finch married in 1950.",
        S,
        R,
        "did not get married",
    ),
    (
        "evidence_negation",
        "of a stranger",
        "Ada Finch was a poet.",
        POET,
        S,
        S,
        r"(?<!Finch) was not a poet",
    ),
    (
        "evidence_distractor",
        "lookalike",
        "Ada Finch was a nurse.",
        POET,
        NEI,
        NEI,
        r"(\w+ \w+): \1 was a nurse",
    ),
    (
        "evidence_distractor",
        "unrelated",
        "She was a poet.",
        "She wrote poems.",
        S,
        S,
        r"^She wrote poems\. \| ",
    ),
    (
        "evidence_shuffle",
        "passages",
        "Ada Finch was a poet.",
        (POET, "Leeds: It is a city."),
        S,
        S,
        "^Leeds: It is a city",
    ),
    (
        "evidence_shuffle",
        "sentences",
        "Leeds has trams.",
        "Leeds: Leeds is a city. It has trams. York has walls.",
        S,
        S,
        r"^Leeds: York has walls\. Leeds is a city\. It has trams\.$",
    ),
    (
        "evidence_removal",
        "sentence",
        "Ada Finch won the Pell Prize.",
        (POET, "Ada Finch: She won the Pell Prize. This made her rich."),
        S,
        NEI,
        f"^{re.escape(POET)}$",
    ),
    (
        "evidence_removal",
        "sentence",
        "Refunds are paid within a week.",
        ("Shipping is free.", "Refunds are paid within a week. They go to your card."),
        S,
        NEI,
        r"^Shipping is free\.$",
    ),
    (
        "evidence_removal",
        "sentence",
        "Ada Finch was a poet [1]. Leeds opened Roundhay Park in 1872 [2].",
        (POET, "Leeds opened Roundhay Park in 1872."),
        S,
        NEI,
        r"^[^|]+$",
    ),
]
DECLINED = [
    ("evidence_order", "Lucy Grant is billed first in Quiet Harbour.", FILM, S),
    ("evidence_symmetry", "Tom Hale met Peter Moss.", "Tom Hale met Peter Moss. He was ill.", S),
    ("evidence_symmetry", "Quiet Harbour was directed by Tom Hale in 1980.", FILM, R),
    ("evidence_voice", "Ann Mercer hired Lucy Grant.", "Ann Mercer hired Lucy Grant. She left.", S),
    ("evidence_value", "Ada Finch was born in 1921.", (POET, "Her birth in 1921 was hard."), S),
    ("evidence_value", "Quiet Harbour is a 1994 film.", FILM.replace("(film)", "(1994 film)"), S),
    ("evidence_value", "Ada Finch toured in 1950.", "Ada Finch toured in 1950.", S),
    ("evidence_value", "Ada Finch was born in 1930.", POET, R),
    ("evidence_value", "Ada Finch was born in Paris.", "Ada Finch was born in Paris, France.", S),
    (
        "evidence_value",
        "Ada Finch has five sons.",
        "Ada Finch has five sons: Al, Bo, Cy, Di and Ed.",
        S,
    ),
    ("evidence_proposition_removal", "Ada Finch was born in the twentieth century.", POET, S),
    (
        "evidence_shuffle",
        "Ada Finch was a poet.",
        ("Ada Finch lived in Leeds.", "Leeds is a city.", "She wrote poems."),
        S,
    ),
    ("evidence_shuffle", "Leeds is a city [2].", ("York has walls.", "Leeds is a city."), S),
    ("evidence_shuffle", "Bo left before Cy.", ("Bo left town.", "Cy left town."), S),
    ("evidence_distractor", "The context does not mention bees.", POET, S),
    ("evidence_removal", "Ada Finch was a nurse.", POET, R),
    ("evidence_removal", "I could not find that in the documents.", POET, S),
    ("evidence_negation", "Ada Finch was a poet.", (), S),
]
# What is left of each would or might still support the claim.
KEEP_NO_SENTENCE = [
    ("Ada Finch was a writer.", (POET, "Ada Finch: She published ten novels.")),
    ("Ada Finch is a person.", ("Ada Finch sang.", "A poll ranked her tenth.")),
    ("Ada Finch is a person.", ("Ada Finch sang.", "She also wrote two books: Rain and Wind.")),
    ("Paris is in France.", ("Paris lies in France.", "Paris is the French capital.")),
    (
        "Ada Finch was born before 1930.",
        ("Ada Finch was born before 1930.", "Ada Finch voted in 1945."),
    ),
    (
        "Ada Finch joined the Royal Air Force.",
        ("Ada Finch joined the Royal Air Force.", "Ada Finch flew for the RAF."),
    ),
    ("Ada Finch never met Tom Hale.", ("Ada Finch never met Tom Hale.", "Ada Finch lived alone.")),
]


@pytest.mark.parametrize(("name", "wording", "claim", "evidence", "old", "new", "text"), WANTED)
def test_an_edit_and_its_label(made, name, wording, claim, evidence, old, new, text):
    label, edited = made(name, claim, evidence, old)[wording]
    assert label is new
    assert re.search(text, edited)


@pytest.mark.parametrize(("name", "claim", "evidence", "label"), DECLINED)
def test_an_edit_that_might_be_wrong_is_declined(made, name, claim, evidence, label):
    assert made(name, claim, evidence, label) == {}


@pytest.mark.parametrize(("claim", "evidence"), KEEP_NO_SENTENCE)
def test_where_the_rest_might_support_the_claim_all_of_the_evidence_goes(made, claim, evidence):
    found = made("evidence_removal", claim, evidence)
    assert "sentence" not in found
    assert not any(passage in found["unrelated"][1] for passage in evidence)


@pytest.mark.parametrize(
    "claim",
    [
        "Ann Mercer directed Quiet Harbour.",
        "Quiet Harbour is the first film of its kind.",
        "Ann Mercer discovered radium.",
        "Ann Mercer isolated radium.",
    ],
)
def test_what_can_hold_of_only_one_subject_is_never_said_of_another(made, claim):
    assert set(made("evidence_distractor", claim, FILM)) == {"unrelated", "unseen"}


PIECES = [POET, FILM, "She left.", "Why? No.", "1921", " ", "\n- ", ": ", "(", '"', "é\x00", "[1]"]


@settings(max_examples=25)
@given(
    st.sampled_from(["Ada Finch was born in 1921.", "Ann Mercer directed Quiet Harbour.", "Yes"]),
    st.lists(st.lists(st.sampled_from(PIECES), min_size=1, max_size=3).map(" ".join), max_size=4),
)
def test_any_evidence_is_edited_or_declined_and_the_claim_left_alone(generator, claim, passages):
    request = Request("c", claim, tuple(passages), S, True, resolve_chains(ON_EVIDENCE))
    rows = {row.attack: row for row in generator.generate([request])[0]}
    assert [row.detail for row in rows.values() if row.status == "failed"] == []
    kept = {name: row for name, row in rows.items() if row.status == "kept"}
    assert all(row.text == claim and all(map(str.strip, row.evidence)) for row in kept.values())
    if shuffled := kept.get("evidence_shuffle"):
        assert Counter(" ".join(shuffled.evidence).split()) == Counter(" ".join(passages).split())
    if distracted := kept.get("evidence_distractor"):
        assert [each for each in distracted.evidence if each in passages] == passages
