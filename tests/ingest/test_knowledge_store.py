import json

import pytest

from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.ingest.dataset import SAMPLE
from adversem_core.ingest.pipeline import read_claims

# One row for each subject of the sample, so that no two rows share their evidence.
_LINES = SAMPLE.read_text(encoding="utf-8").splitlines()
ROWS = list({row["evidence"][0].partition(":")[0]: row for row in map(json.loads, _LINES)}.values())


@pytest.fixture
def read(write_rows, tmp_path):
    def read(rows, **stores):
        for name, stored in stores.items():
            (tmp_path / "store" / name).mkdir(parents=True)
            for n, row in enumerate(stored):
                page = {"claim_id": n, "url": "https://example.org", "url2text": row["evidence"]}
                write_rows([page], f"store/{name}/{n}.json")
        path = write_rows([{"claim": row["claim"], "claim_date": None} for row in rows])
        return read_claims(Settings(ingest={"knowledge_store": str(tmp_path / "store")}), path)

    return read


@pytest.mark.parametrize("size", [1, 3, len(ROWS)])
def test_a_files_own_store_gives_its_evidence(read, size):
    claims = read(ROWS[:size], dev=ROWS).assigned.claims
    assert [claim.evidence[0][:40] for claim in claims] == [
        row["evidence"][0][:40] for row in ROWS[:size]
    ]


@pytest.mark.parametrize(
    ("rows", "stores"),
    [
        (ROWS[:1], {"train": ROWS[20:]}),
        (ROWS[:3], {"train": ROWS[20:]}),
        (ROWS[:20], {"train": ROWS[20:]}),
        (ROWS[:20], {"dev": ROWS[:20], "train": ROWS[20:]}),
        (ROWS[:-12] + ROWS[-11:], {"dev": ROWS}),
    ],
    ids=["one row", "three rows", "another split", "two splits", "a late row taken out"],
)
def test_a_store_of_other_rows_is_refused(read, rows, stores):
    with pytest.raises(AdversemError, match=r"not this dataset's .* row \d+.*--knowledge-store"):
        read(rows, **stores)
