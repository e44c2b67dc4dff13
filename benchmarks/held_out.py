"""The public claims that the benchmarks measure on, less those read while building the attacks."""

from adversem_core.config.settings import IngestSettings
from adversem_core.hashing import seeded_random
from adversem_core.ingest.dataset import read_dataset
from adversem_core.ingest.families import text_key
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
        text_key(entry.claim): entry
        for file, wiki in FILES[name]
        for entry in read_dataset(data / file, IngestSettings(), wiki and data / wiki).entries
        if entry.label in (Label.SUPPORTS, Label.REFUTES)
    }
    unseen = [
        e for key, e in entries.items() if seeded_random("half", key).random() >= BUILDING_SHARE
    ]
    seeded_random(name).shuffle(unseen)
    return unseen
