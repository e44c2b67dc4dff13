"""The public claims that the benchmarks measure on, less those read while building the attacks."""

from adversem_core.config.settings import IngestSettings
from adversem_core.hashing import make_rng
from adversem_core.ingest.dataset import read_dataset
from adversem_core.ingest.splits import hash_text
from adversem_core.labels import Label

WIKI = "fever/wiki-pages-partial.jsonl"
FILES = {
    "FEVER": [("fever/paper_dev.jsonl", WIKI)],
    "FEVER 2.0": [("fever2/fever2-fixers-dev.jsonl", WIKI)],
    "AVeriTeC": [("averitec/train.json", None), ("averitec/dev.json", None)],
    "Fool Me Twice": [("other/fool-me-twice-dev.jsonl", None)],
}
BUILDING_SHARE = 0.3


def held_out_claims(data, name):
    """The dataset's supported and refuted claims outside the building share, in a seeded order."""
    entries = {
        hash_text(entry.claim): entry
        for file, wiki in FILES[name]
        for entry in read_dataset(data / file, IngestSettings(), wiki and data / wiki).entries
        if entry.label in (Label.SUPPORTS, Label.REFUTES)
    }
    unseen = [e for key, e in entries.items() if make_rng("half", key).random() >= BUILDING_SHARE]
    make_rng(name).shuffle(unseen)
    return unseen
