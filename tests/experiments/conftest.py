import re
from dataclasses import replace

import pytest
from made_up_run import ATTACKS, made_up_claims, made_up_run, variants_of
from tiny_models import save_bert

from adversem_core.config.settings import Settings
from adversem_core.records import Split
from adversem_core.store.manifest import StageRecord

SPLITS = (Split.TRAIN, Split.TRAIN, Split.TRAIN, Split.DEV, Split.TEST, Split.TEST)


def generated(folder, dataset, thing="Mill", number=48):
    """A run of made-up claims, up to its variants. Test claims of odd number get a new wording."""
    claims = [
        replace(claim, split=SPLITS[n // 2 % len(SPLITS)], claim=claim.claim.replace("Mill", thing))
        for n, claim in enumerate(made_up_claims(number, ["gold"], evidence_words=3))
    ]
    new = {claim.claim_id for claim in claims[1::2] if claim.split is Split.TEST}
    variants = [
        replace(v, wording="new" if v.claim_id in new else "old") for v in variants_of(claims)
    ]
    run = made_up_run(folder, claims, {}, variants, dataset)
    with run.replace_outputs("generate"):
        details = {"backend": "embedded", "entailment_model": None}
        run.record("generate", StageRecord(key=dataset, details=details), Settings())
    return run


@pytest.fixture(scope="session")
def mills(tmp_path_factory):
    return generated(tmp_path_factory.mktemp("mills"), "<b>mills</b>.csv")


@pytest.fixture(scope="session")
def barns(tmp_path_factory):
    return generated(tmp_path_factory.mktemp("barns"), "barns.csv", "Barn")


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """Settings with a model whose vocabulary is tiny too, as it is loaded dozens of times."""
    added = re.findall(r"\w+", " ".join(words for _, words in ATTACKS.values()))
    sizes = {"hidden_size": 16, "intermediate_size": 16, "initializer_range": 0.5}
    folder = save_bert(tmp_path_factory.mktemp("small"), [*added, *map(str, range(48))], **sizes)
    train = {"base_model": str(folder), "steps": 2, "batch_size": 4, "dev_rows": 40}
    return Settings(train={**train, "learning_rate": 0.05}, evaluate={"first_check": False})
