from hypothesis import given
from hypothesis import strategies as st

from adversem_core.report.diffs import diff_graphs, diff_words, excerpt_evidence

TEXTS = st.text(' \nab(/):"\\.é', max_size=40).map(str.strip)


@given(TEXTS, TEXTS, st.sampled_from([diff_words, diff_graphs]))
def test_marking_loses_no_character(before, after, mark):
    assert ["".join(pieces) for pieces in mark(before, after)] == [before, after]
    assert mark(before, before) == ([before], [before])


def test_a_new_root_is_marked_without_its_indent_or_its_closing_bracket():
    before = "(w / win-01\n  :ARG0 (b / boy)\n  :mod b)"
    after = "(p / possible-01\n  :ARG1 (x / win-01\n    :ARG0 (y / boy)\n    :mod y))"
    assert [pieces[1::2] for pieces in diff_graphs(before, after)] == [
        [],
        ["(p / possible-01", ":ARG1"],
    ]


def test_a_change_deep_in_a_long_response_is_shown():
    filler = "Nothing happens here. " * 2000
    _, pieces = diff_words(f"{filler}It is red. {filler}", f"{filler}It is not red. {filler}")
    assert pieces[1::2] == ["not"]
    assert len("".join(pieces)) < 5000


@given(st.lists(st.text("abc .\n", max_size=300), max_size=8), st.text("abc ", max_size=20))
def test_an_excerpt_is_bounded(passages, claim):
    assert len(" ".join(excerpt_evidence(passages, claim, 100))) <= 140
