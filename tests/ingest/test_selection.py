import pytest
from hypothesis import given
from hypothesis import strategies as st

from adversem_core.text.selection import select_evidence, select_from_pages
from adversem_core.text.tokens import estimate_tokens, truncate_to_fit

CLAIM = "The Halden bridge opened in 1932."
FACT = "The bridge at Halden was opened in May 1932."


def filler(count, start=0):
    return " ".join(f"Stall {n} sells plums and wool." for n in range(start, start + count))


def test_what_fits_comes_back_as_it_is():
    passages = ["  Two  spaces.\n\nA line. ", "", FACT, FACT]
    assert select_evidence(CLAIM, passages, 60) == passages


def test_a_fact_deep_in_a_page_is_found_and_joined_to_its_neighbours():
    page = f"{filler(200)} It is made of iron. {FACT} It cost a lot. {filler(200, 200)}"
    passages = select_evidence(CLAIM, [page], 150)
    assert any(f"It is made of iron. {FACT} It cost a lot." in passage for passage in passages)
    starts = [page.index(passage) for passage in passages]
    assert starts == sorted(starts)


def test_given_passages_are_never_joined():
    assert select_evidence(CLAIM, ["Halden is a town.", FACT, filler(50)], 24) == [
        "Halden is a town.",
        FACT,
    ]


def test_accents_letter_case_and_endings_do_not_hide_a_word():
    fact = "GO\u0308DEL published it."
    assert (
        fact
        in select_evidence("Gödel publishes.", [f"{filler(40)} {fact} {filler(40, 40)}"], 16)[-1]
    )


@pytest.mark.parametrize("claim", ["Zebras yawn.", "It is.", ""])
def test_a_claim_with_no_word_in_common_gets_the_start_of_the_page(claim):
    assert select_evidence(claim, [filler(100)], 24) == [filler(3)]


def test_text_without_sentence_ends_is_cut_between_words():
    page = "plums wool " * 2000 + "the Halden bridge opened in 1932 " + "plums wool " * 2000
    kept = " ".join(select_evidence(CLAIM, [page], 200))
    assert "Halden bridge opened in 1932" in kept
    assert set(kept.split()) <= set(page.split())


@pytest.mark.parametrize("page", ["x" * 300_000, "橋" * 5000, "." * 5000], ids=["x", "cjk", "dots"])
def test_text_without_spaces_still_gives_evidence(page):
    assert 0 < sum(map(estimate_tokens, select_evidence(CLAIM, [page], 64))) <= 64


def test_empty_pages_give_nothing():
    assert select_evidence(CLAIM, [], 64) == []
    assert select_evidence(CLAIM, ["", " \n" * 200_000], 64) == []
    assert select_from_pages(CLAIM, [("Halden", " "), ("Bridge", FACT)], 64) == [f"Bridge: {FACT}"]


@pytest.mark.parametrize("joint", [" ", "\n"])
def test_one_sentence_is_found_in_two_megabytes(joint):
    page = joint.join([filler(40_000), FACT, filler(20_000, 40_000)]).replace(". ", f".{joint}")
    assert any(FACT in passage for passage in select_evidence(CLAIM, [page], 128))


def test_a_sentence_that_many_pages_copy_leaves_room_for_others():
    copied = "Readers are told that the Halden bridge opened in 1932 after a long wait."
    pages = [(f"Site {n}", f"{filler(8, 8 * n)} {copied}") for n in range(1000)]
    pages[700] = ("Works", f"{filler(8)} {FACT}")
    kept = " ".join(select_from_pages(CLAIM, pages, 128))
    assert (kept.count(copied), kept.count(FACT)) == (1, 1)


def test_a_title_says_what_its_page_is_about():
    pages = [(title, f"It opened in 1932. {filler(30)}") for title in ("Orm mill", "Halden bridge")]
    assert select_from_pages(CLAIM, pages, 16) == ["Halden bridge: It opened in 1932."]


def test_a_long_title_leaves_room_for_the_text():
    (passage,) = select_from_pages(CLAIM, [("News " * 500, FACT)], 32)
    assert passage.endswith(f"News: {FACT}")


_TEXTS = st.lists(
    st.sampled_from([*CLAIM.split(), *" \n\t.?橋é", ". ", "- ", "Wool ", "\n\n", "x" * 40]),
    max_size=80,
).map("".join)


@given(st.lists(st.tuples(st.none() | _TEXTS, _TEXTS), max_size=5), st.integers(0, 80))
def test_the_budget_holds_with_titles(pages, budget):
    assert not truncate_to_fit(select_from_pages(CLAIM, pages, budget), budget)[1]


@given(st.lists(_TEXTS, max_size=5), st.integers(16, 80))
def test_nothing_is_made_up_and_selecting_again_changes_nothing(pages, budget):
    passages = select_evidence(CLAIM, pages, budget)
    sources = [" ".join(page.split()) for page in pages]
    assert all(any(" ".join(kept.split()) in page for page in sources) for kept in passages)
    assert select_evidence(CLAIM, passages, budget) == passages
