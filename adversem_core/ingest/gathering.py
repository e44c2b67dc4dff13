"""Evidence other than the dataset's own as it stands: fetched, taken from a store, or cut to fit.

It is chosen once, for the original claim, so that every rewording of it sees the same.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace

from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.ingest.entries import Citation, Entry
from adversem_core.ingest.files.dumps import Dump
from adversem_core.ingest.knowledge_store import passages_from
from adversem_core.ingest.passages import is_link
from adversem_core.ingest.web import Link, Page, fetch_pages
from adversem_core.progress import track
from adversem_core.records import Claim, EvidenceOrigin, SetAside, SourceLink
from adversem_core.text.selection import select, select_titled
from adversem_core.text.tokens import TOKENS_BETWEEN_PASSAGES, estimated_tokens

_USUAL_BUDGET = 512


@dataclass(slots=True)
class Gathered:
    claims: list[Claim] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)
    links: list[SourceLink] = field(default_factory=list)
    #: How many of the links may work if they are asked for again.
    failed: int = 0
    warnings: list[str] = field(default_factory=list)


def gather(
    claims: Sequence[Claim], entries: Sequence[Entry], settings: Settings, store: Dump | None
) -> Gathered:
    entry_of = {entry.claim_id: entry for entry in entries}
    pairs = [(claim, entry_of[claim.claim_id]) for claim in claims]
    budget = settings.ingest.evidence_tokens
    if settings.ingest.scrape:
        return _from_links(pairs, settings, budget or _USUAL_BUDGET)
    if store:
        return _from_store(pairs, entries, store, budget or _USUAL_BUDGET)
    if budget is None:
        return Gathered(list(claims))
    gathered = Gathered()
    with track("select", len(claims)) as advance:
        for claim in claims:
            gathered.claims.append(_fitted(claim, budget))
            advance(1)
    return gathered


def _fitted(claim: Claim, budget: int) -> Claim:
    passages = tuple(select(claim.claim, claim.evidence, budget))
    if passages == claim.evidence:
        return claim
    return replace(claim, evidence=passages, evidence_origin=EvidenceOrigin.SELECTED)


def _fall_back(gathered: Gathered, claim: Claim, entry: Entry, why: str, budget: int) -> None:
    if own := tuple(passage for passage in claim.evidence if not is_link(passage)):
        note = f"{why}; the dataset's own evidence serves"
        gathered.claims.append(_fitted(replace(claim, evidence=own, evidence_note=note), budget))
    else:
        gathered.set_aside.append(entry.set_aside("no evidence could be had for it", why))


def _from_store(
    pairs: Sequence[tuple[Claim, Entry]], entries: Sequence[Entry], store: Dump, budget: int
) -> Gathered:
    gathered, found = (
        Gathered(),
        passages_from(store, [entry for _, entry in pairs], budget, entries),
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


def _link_of(citation: Citation, entry: Entry) -> Link | None:
    url = citation.url or citation.archived_url
    return Link(url, citation.archived_url, entry.barred) if url else None


def _from_links(pairs: Sequence[tuple[Claim, Entry]], settings: Settings, budget: int) -> Gathered:
    cited = (_link_of(citation, entry) for _, entry in pairs for citation in entry.citations)
    links = list(dict.fromkeys(filter(None, cited)))
    page_of = dict(zip(links, fetch_pages(links, settings.scrape), strict=True))
    gathered = Gathered(failed=sum(page.outcome.may_change for page in page_of.values()))
    for claim, entry in pairs:
        own_links = [_link_of(citation, entry) for citation in entry.citations]
        pages = [page_of[link] for link in dict.fromkeys(own_links) if link]
        gathered.links += [_provenance(claim, page) for page in pages]
        unfetched = [
            citation.passage
            for citation, link in zip(entry.citations, own_links, strict=True)
            if citation.passage and not (link and page_of[link].text)
        ]
        if any(page.text for page in pages):
            gathered.claims.append(_with_pages(claim, pages, unfetched, budget))
        else:
            _fall_back(gathered, claim, entry, _losses(pages) or "it cites no link", budget)
    if losses := _losses(list(page_of.values())):
        gathered.warnings.append(f"{losses}. The table sources/ has each one's outcome.")
    return gathered


def _with_pages(claim: Claim, pages: Sequence[Page], given: Sequence[str], budget: int) -> Claim:
    """*given* are the dataset's own passages for which no page stands; they get up to half the room."""
    own = select(claim.claim, given, budget // 2)
    room = budget - sum(estimated_tokens(passage) + TOKENS_BETWEEN_PASSAGES for passage in own)
    texts = list(dict.fromkeys((page.title, page.text) for page in pages if page.text))
    if (note := _losses(pages)) and own:
        note += "; the dataset's own evidence serves for them"
    return replace(
        claim,
        evidence=(*select_titled(claim.claim, texts, room), *own),
        evidence_origin=EvidenceOrigin.FETCHED,
        evidence_note=note,
    )


def _losses(pages: Sequence[Page]) -> str | None:
    lost = Counter(page.outcome for page in pages if not page.text)
    outcomes = ", ".join(f"{number:,} {outcome}" for outcome, number in lost.most_common())
    return f"{lost.total():,} of {len(pages):,} links gave no text ({outcomes})" if lost else None


def _provenance(claim: Claim, page: Page) -> SourceLink:
    names = {each.name for each in fields(SourceLink)} - {"claim_id"}
    return SourceLink(claim.claim_id, **{name: getattr(page, name) for name in names})
