"""The embedded back end beside spaCy's parse of the same claims.

Ours parses each claim and what it needs of the evidence, applies the attacks, verbalizes and runs
the rule checks, in shards of the default size; there is no entailment model. spaCy runs `nlp.pipe`
of the same pipeline, loaded as it comes, on the claims alone. The claims are held-out ones, in a
seeded order. Each row loads both anew and warms them on other claims. They take turns, a block of
claims at a time, on one thread, and CPU time is compared.

Ours multiplies its matrices with NumPy's BLAS and spaCy with BLIS, so the ratio depends on how well
each suits the processor. Ours also parses evidence only once for nearby claims that share it.
"""

import time

from held_out import held_out_claims

from adversem_core.amr.syntax.spacy_model import find_spacy_model
from adversem_core.attacks.base import Group
from adversem_core.attacks.catalogue import load_catalogue, resolve_chains
from adversem_core.config.settings import GenerateSettings
from adversem_core.generation.generator import load_generator, release_models
from adversem_core.generation.outcomes import Request
from adversem_core.records import Status
from adversem_core.subsets import split_into_groups
from speed_pairs import Ratio

SETTINGS = GenerateSettings(entailment_model=None)
PAPERS = [
    name
    for name, attack in load_catalogue().items()
    if attack.group in (Group.KEPT, Group.FLIPPED, Group.SENTENCE)
]
#: The dataset, how many of its claims, the attacks, and the least ratio.
ROWS = [
    ("FEVER", 3000, PAPERS, 0.2),
    ("FEVER", 1000, list(load_catalogue()), None),
    ("AVeriTeC", 500, PAPERS, None),
]
WARM_UP, BLOCK = 20, 250


def measure(data, scratch, size):
    ratios = []
    for dataset, count, attacks, least in ROWS:
        chains = resolve_chains(attacks)
        requests = [
            Request(c.claim_id, c.claim, c.evidence, c.label, False, chains)
            for c in held_out_claims(data, dataset)[: WARM_UP + max(1, round(count * size))]
        ]
        ours, theirs = claims_a_second(requests[:WARM_UP], requests[WARM_UP:])
        work = f"Parse, {len(attacks)} attacks and verbalize {len(requests) - WARM_UP:,} {dataset} claims"
        ratios.append(Ratio(work, ours, "spaCy's parse", theirs, "claims/s", at_least=least))
    return ratios


def claims_a_second(warm_up, requests):
    import spacy
    from threadpoolctl import threadpool_limits

    release_models()
    generator, nlp = load_generator(SETTINGS, 0), spacy.load(find_spacy_model(SETTINGS.spacy_model))

    def ours(block):
        for shard in split_into_groups(block, SETTINGS.shard_size):
            made = generator.generate(shard)
            assert not any(row.status is Status.FAILED for rows in made for row in rows)

    def theirs(block):
        list(nlp.pipe(request.claim for request in block))

    seconds = {ours: 0.0, theirs: 0.0}
    with threadpool_limits(1):
        for side in seconds:
            side(warm_up)
        for block in split_into_groups(requests, BLOCK):
            for side in seconds:
                started = time.process_time()
                side(block)
                seconds[side] += time.process_time() - started
    return [len(requests) / each for each in seconds.values()]
