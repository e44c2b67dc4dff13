from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st

from adversem_core.amr.values import (
    Date,
    read_date,
    read_number,
    read_ordinal,
    spell_number,
    spell_ordinal,
)


@given(
    st.builds(Date, st.integers(1000, 2099), st.integers(1, 12), st.none() | st.integers(1, 31)),
    st.booleans(),
)
def test_a_date_reads_back_in_either_order(date, day_first):
    assert read_date(date.spell(day_first)) == date


@given(st.integers(0, 10**12), st.sampled_from(["7", "two", "4,200", "3 million", "two hundred"]))
def test_a_number_reads_back_in_any_style(number, style):
    assert read_number(spell_number(Decimal(number), like=style)) == number


@given(st.integers(1, 99), st.booleans())
def test_an_ordinal_reads_back(rank, digits):
    assert read_ordinal(spell_ordinal(rank, digits)) == rank


def test_what_only_looks_like_a_number_is_none():
    assert [read_number(text) for text in ("007", "1,23", "3.5.1", "2-3", "")] == [None] * 5
