import pytest

from adversem_core.records import Split
from adversem_core.stages import generate
from adversem_core.store.run import CLAIMS


@pytest.mark.parametrize("backend", ["llm", "direct"])
def test_another_draw_asks_again_only_outside_the_test_split(prompted, server, backend):
    run, settings = prompted(backend, attacks=["negation_addition"])
    generate(run, settings)
    before = len(server.requests)
    drawn = settings.generate.model_copy(update={"draw": 1})
    generate(run, settings.model_copy(update={"generate": drawn}))
    asked = str(server.requests[before:])
    splits = {claim.split for claim in run.read(CLAIMS) if claim.claim in asked}
    assert Split.TRAIN in splits
    assert Split.TEST in {claim.split for claim in run.read(CLAIMS)} - splits
