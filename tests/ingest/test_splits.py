from collections import Counter, defaultdict

from hypothesis import given
from hypothesis import strategies as st

from adversem_core.config.settings import IngestSettings
from adversem_core.ingest.entries import DatasetEntry
from adversem_core.ingest.splits import assign_splits
from adversem_core.labels import Label
from adversem_core.records import Split

PAIRS = st.lists(st.tuples(st.integers(0, 25), st.integers(0, 25)), max_size=30)


def entries(pairs):
    return [
        DatasetEntry(n, str(n), f"Claim {c}.", (f"Evidence {e}.",), Label.SUPPORTS)
        for n, (c, e) in enumerate(pairs)
    ]


def split_rows(rows, inherited=None, seed=0):
    return assign_splits(rows, IngestSettings(), seed, inherited or {})


@given(PAIRS, PAIRS, st.integers(0, 5))
def test_no_claim_moves_and_no_text_is_in_two_splits_as_a_file_grows(old, new, seed):
    first = split_rows(entries(old))
    second = split_rows(entries(old + new), first.assignments, seed)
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
    claims = split_rows(rows).claims
    assert Counter(claim.split for claim in claims) == {"train": 130, "test": 50, "dev": 20}
    assert set(split_rows(rows[::-1]).claims) == set(claims) != set(split_rows(rows, seed=1).claims)


def test_a_row_that_would_join_two_splits_is_set_aside():
    first = split_rows(entries([(0, 0), (1, 1)]))
    second = split_rows(entries([(0, 0), (1, 1), (0, 1)]), first.assignments)
    assert ([row.row for row in second.set_aside], second.claims) == ([2], first.claims)


def test_a_files_own_splits_are_kept_and_train_loses_a_conflict():
    rows = [
        DatasetEntry(1, "a", "Pell is a port.", ("One.",), Label.SUPPORTS, split=Split.TRAIN),
        DatasetEntry(2, "b", "pell is a PORT", ("Two.",), Label.SUPPORTS, split=Split.TEST),
    ]
    assert [(claim.claim_id, claim.split) for claim in split_rows(rows).claims] == [("b", "test")]
