from collections import Counter, defaultdict

from hypothesis import given
from hypothesis import strategies as st

from adversem_core.config.settings import IngestSettings
from adversem_core.ingest.entries import Entry
from adversem_core.ingest.families import deal
from adversem_core.labels import Label
from adversem_core.records import Split

PAIRS = st.lists(st.tuples(st.integers(0, 25), st.integers(0, 25)), max_size=30)


def entries(pairs):
    return [
        Entry(n, str(n), f"Claim {c}.", (f"Evidence {e}.",), Label.SUPPORTS)
        for n, (c, e) in enumerate(pairs)
    ]


def dealt(rows, inherited=None, seed=0):
    return deal(rows, IngestSettings(), seed, inherited or {})


@given(PAIRS, PAIRS, st.integers(0, 5))
def test_no_claim_moves_and_no_text_is_in_two_splits_as_a_file_grows(old, new, seed):
    first = dealt(entries(old))
    second = dealt(entries(old + new), first.assignments, seed)
    now = {claim.claim_id: claim.split for claim in second.claims}
    assert all(now[claim.claim_id] == claim.split for claim in first.claims)
    assert len(second.claims) + len(second.set_aside) == len(old + new)
    splits, families = defaultdict(set), defaultdict(set)
    for claim in second.claims:
        for shared in (claim.claim, claim.evidence, claim.family_id):
            splits[shared].add(claim.split)
            families[shared].add(claim.family_id)
    assert all(len(found) == 1 for found in (*splits.values(), *families.values()))


def test_splits_take_their_shares_whatever_the_order_of_rows():
    rows = entries((n, n) for n in range(200))
    claims = dealt(rows).claims
    assert Counter(claim.split for claim in claims) == {"train": 130, "test": 50, "dev": 20}
    assert set(dealt(rows[::-1]).claims) == set(claims) != set(dealt(rows, seed=1).claims)


def test_a_row_that_would_join_two_splits_is_set_aside():
    first = dealt(entries([(0, 0), (1, 1)]))
    second = dealt(entries([(0, 0), (1, 1), (0, 1)]), first.assignments)
    assert ([row.row for row in second.set_aside], second.claims) == ([2], first.claims)


def test_a_files_own_splits_are_kept_and_train_gives_way():
    rows = [
        Entry(1, "a", "Pell is a port.", ("One.",), Label.SUPPORTS, split=Split.TRAIN),
        Entry(2, "b", "pell is a PORT", ("Two.",), Label.SUPPORTS, split=Split.TEST),
    ]
    assert [(claim.claim_id, claim.split) for claim in dealt(rows).claims] == [("b", "test")]
