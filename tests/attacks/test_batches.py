"""Generation's speedups must change no variant, and memory must not grow with the claims."""

from dataclasses import replace

import pytest

from adversem_core.amr import parser as parsing
from adversem_core.amr.syntax import spacy_model
from adversem_core.amr.syntax.analyzer import Analyzer
from adversem_core.attacks.catalogue import resolve_chains
from adversem_core.generation.outcomes import Request
from adversem_core.labels import Label


@pytest.fixture
def requests(sample_rows):
    chains = resolve_chains([])
    return [
        Request(str(n), row["claim"], tuple(row["evidence"]), Label(row["label"]), True, chains)
        for n, row in enumerate(sample_rows[::9][:8])
    ]


def test_a_claim_gets_the_same_variants_in_a_batch_as_alone(generator, requests, monkeypatch):
    monkeypatch.setattr(parsing, "_CACHE_SIZE", 1)
    together = generator.generate(requests)
    assert together == [generator.generate([request])[0] for request in requests]
    assert len(generator.evidence_parser._recent) == 1


def test_evidence_that_breaks_the_parser_fails_its_own_claim_alone(
    generator, requests, monkeypatch
):
    def choking(self, texts, clues, analyze=Analyzer.analyze):
        assert "Poison." not in texts
        return analyze(self, texts, clues)

    monkeypatch.setattr(Analyzer, "analyze", choking)
    made = generator.generate([*requests, replace(requests[0], evidence=("Poison.",))])
    has_failed = [any(row.status == "failed" for row in rows) for rows in made]
    assert has_failed == [False] * len(requests) + [True]


def test_spacy_finds_the_same_entities_by_its_own_loop(parser, sample_rows):
    spacy, texts = parser._analyzer._spacy, [row["evidence"][0] for row in sample_rows[:20]]
    ours, theirs = (
        [[(each.text, each.label_) for each in doc.ents] for doc in docs]
        for docs in (spacy.find_entities(texts), spacy._nlp.pipe(texts, disable=["parser"]))
    )
    assert ours == theirs
    assert any(ours)


def test_spacy_is_reloaded_when_its_vocabulary_grows_too_large(parser, monkeypatch):
    nlp, loads = parser._analyzer._spacy._nlp, []
    monkeypatch.setattr(spacy_model, "_load_pipeline", lambda folder: loads.append(folder) or nlp)
    monkeypatch.setattr(spacy_model, "_MAX_VOCABULARY", len(nlp.vocab))
    parser.parse(["Quorvath sang."])
    assert not loads
    parser.parse(["Zelbrith sang."])
    assert len(loads) == 1
