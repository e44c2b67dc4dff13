"""Runs that share a cache of variants, and draws of fresh wordings."""

from adversem_core.records import Split
from adversem_core.stages import RunFolder, Settings, generate, ingest
from adversem_core.stages.generation import generate_shard
from adversem_core.store.run import CLAIMS, VARIANTS


def generated(folder, **options):
    """The variants' text by split, and the splits of the claims that had to be worked on."""
    chosen = {"attacks": ["hedge_keep"], "entailment_model": None, **options}
    run, settings, worked_on = RunFolder.create(folder), Settings(limit=24, generate=chosen), set()

    def do_shard(run, settings, jobs):
        worked_on.update(job.claim.split for job in jobs)
        generate_shard(run, settings, jobs)

    ingest(run, settings)
    generate(run, settings, do_shard)
    split_of = {claim.claim_id: claim.split for claim in run.read(CLAIMS)}
    variants = list(run.read(VARIANTS))
    return {s: [v.text for v in variants if split_of[v.claim_id] is s] for s in Split}, worked_on


def test_a_second_run_reuses_the_cache_and_a_draw_leaves_the_test_split_alone(tmp_path):
    cache = tmp_path / "cache"
    first, worked_on = generated(tmp_path / "a", cache=str(cache))
    assert worked_on == set(Split)
    assert generated(tmp_path / "b", cache=str(cache)) == (first, set())

    shards = set(cache.rglob("*.parquet"))
    fresh, worked_on = generated(tmp_path / "b", cache=str(cache), draw=7)
    assert worked_on == {Split.TRAIN, Split.DEV}
    assert fresh[Split.TRAIN] != first[Split.TRAIN]
    assert set(cache.rglob("*.parquet")) == shards
    assert generated(tmp_path / "c", draw=7)[0] == fresh
    assert fresh[Split.TEST] == first[Split.TEST]
