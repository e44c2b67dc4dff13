"""Replacing a dataset's evidence by scraped pages, knowledge-store text, or a shorter selection.

It is chosen once, for the original claim, so that every rewording of it sees the same.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace

from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.ingest.entries import Citation, DatasetEntry
from adversem_core.ingest.files.locations import Dump
from adversem_core.ingest.knowledge_store import select_from_store
from adversem_core.ingest.passages import is_link
from adversem_core.ingest.web import Link, WebPage, fetch_pages
from adversem_core.progress import track
from adversem_core.records import Claim, EvidenceOrigin, SetAside, SourceLink
from adversem_core.text.selection import select_evidence, select_from_pages
from adversem_core.text.tokens import TOKENS_BETWEEN_PASSAGES, estimate_tokens

_DEFAULT_BUDGET = 512


@dataclass(slots=True)
class GatheredEvidence:
    """Claims with their final evidence, the rows left without any, and each link's outcome."""

    claims: list[Claim] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)
    links: list[SourceLink] = field(default_factory=list)
    #: How many of the links may work if they are asked for again.
    failed: int = 0
    warnings: list[str] = field(default_factory=list)


def gather_evidence(
    claims: Sequence[Claim], entries: Sequence[DatasetEntry], settings: Settings, store: Dump | None
) -> GatheredEvidence:
    """Scrape, look up or shorten each claim's evidence, as the settings ask."""
    entry_of = {entry.claim_id: entry for entry in entries}
    pairs = [(claim, entry_of[claim.claim_id]) for claim in claims]
    budget = settings.ingest.evidence_tokens
    if settings.ingest.scrape:
        return _gather_from_links(pairs, settings, budget or _DEFAULT_BUDGET)
    if store:
        return _gather_from_store(pairs, entries, store, budget or _DEFAULT_BUDGET)
    if budget is None:
        return GatheredEvidence(list(claims))
    gathered = GatheredEvidence()
    with track("select", len(claims)) as advance:
        for claim in claims:
            gathered.claims.append(_fit_to_budget(claim, budget))
            advance(1)
    return gathered


def _fit_to_budget(claim: Claim, budget: int) -> Claim:
    passages = tuple(select_evidence(claim.claim, claim.evidence, budget))
    if passages == claim.evidence:
        return claim
    return replace(claim, evidence=passages, evidence_origin=EvidenceOrigin.SELECTED)


def _fall_back(
    gathered: GatheredEvidence, claim: Claim, entry: DatasetEntry, reason: str, budget: int
) -> None:
    """Keep the claim with the dataset's own evidence, or set it aside if there is none."""
    if own := tuple(passage for passage in claim.evidence if not is_link(passage)):
        note = f"{reason}; the dataset's own evidence serves"
        gathered.claims.append(
            _fit_to_budget(replace(claim, evidence=own, evidence_note=note), budget)
        )
    else:
        gathered.set_aside.append(entry.set_aside("no evidence could be had for it", reason))


def _gather_from_store(
    pairs: Sequence[tuple[Claim, DatasetEntry]],
    entries: Sequence[DatasetEntry],
    store: Dump,
    budget: int,
) -> GatheredEvidence:
    gathered, found = (
        GatheredEvidence(),
        select_from_store(store, [entry for _, entry in pairs], budget, entries),
    )
    if not any(found.values()):
        raise AdversemError(
            f"{store.address} has text for none of these claims. Name the store that belongs to "
            "the dataset's file."
        )
    for claim, entry in pairs:
        if passages := tuple(found.get(claim.claim_id, ())):
            origin = EvidenceOrigin.SELECTED
            gathered.claims.append(replace(claim, evidence=passages, evidence_origin=origin))
        else:
            _fall_back(gathered, claim, entry, "the knowledge store has no text for it", budget)
    if missing := sum(not found.get(claim.claim_id) for claim, _ in pairs):
        gathered.warnings.append(f"The knowledge store has no text for {missing:,} claims.")
    return gathered


def _to_link(citation: Citation, entry: DatasetEntry) -> Link | None:
    url = citation.url or citation.archived_url
    return Link(url, citation.archived_url, entry.barred) if url else None


def _gather_from_links(
    pairs: Sequence[tuple[Claim, DatasetEntry]], settings: Settings, budget: int
) -> GatheredEvidence:
    cited = (_to_link(citation, entry) for _, entry in pairs for citation in entry.citations)
    links = list(dict.fromkeys(filter(None, cited)))
    page_of = dict(zip(links, fetch_pages(links, settings.scrape), strict=True))
    gathered = GatheredEvidence(failed=sum(page.outcome.may_change for page in page_of.values()))
    for claim, entry in pairs:
        own_links = [_to_link(citation, entry) for citation in entry.citations]
        pages = [page_of[link] for link in dict.fromkeys(own_links) if link]
        gathered.links += [_to_source_link(claim, page) for page in pages]
        unfetched = [
            citation.passage
            for citation, link in zip(entry.citations, own_links, strict=True)
            if citation.passage and not (link and page_of[link].text)
        ]
        if any(page.text for page in pages):
            gathered.claims.append(_attach_pages(claim, pages, unfetched, budget))
        else:
            _fall_back(
                gathered, claim, entry, _describe_failures(pages) or "it cites no link", budget
            )
    if failures := _describe_failures(list(page_of.values())):
        gathered.warnings.append(f"{failures}. The table sources/ has each one's outcome.")
    return gathered


def _attach_pages(
    claim: Claim, pages: Sequence[WebPage], given: Sequence[str], budget: int
) -> Claim:
    """Return the claim with evidence selected from its fetched pages.

    *given* holds the dataset's passages that have no fetched page. They get up to half the budget.
    """
    own = select_evidence(claim.claim, given, budget // 2)
    remaining = budget - sum(estimate_tokens(passage) + TOKENS_BETWEEN_PASSAGES for passage in own)
    texts = list(dict.fromkeys((page.title, page.text) for page in pages if page.text))
    if (note := _describe_failures(pages)) and own:
        note += "; the dataset's own evidence serves for them"
    return replace(
        claim,
        evidence=(*select_from_pages(claim.claim, texts, remaining), *own),
        evidence_origin=EvidenceOrigin.FETCHED,
        evidence_note=note,
    )


def _describe_failures(pages: Sequence[WebPage]) -> str | None:
    lost = Counter(page.outcome for page in pages if not page.text)
    outcomes = ", ".join(f"{number:,} {outcome}" for outcome, number in lost.most_common())
    return f"{lost.total():,} of {len(pages):,} links gave no text ({outcomes})" if lost else None


def _to_source_link(claim: Claim, page: WebPage) -> SourceLink:
    names = {each.name for each in fields(SourceLink)} - {"claim_id"}
    return SourceLink(claim.claim_id, **{name: getattr(page, name) for name in names})
