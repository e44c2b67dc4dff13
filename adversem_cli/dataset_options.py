"""The flags that say how a dataset is read."""

from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Parameter

from adversem_cli.options import Flag
from adversem_core.errors import AdversemError
from adversem_core.text.files import expanded

Encoding = Annotated[
    str | None, Parameter(help="The text's encoding, such as cp1250. By default it is detected.")
]


@Parameter(name="*", group="Reading the dataset")
@dataclass(frozen=True, kw_only=True)
class Ingesting:
    wiki: str | None = None
    """FEVER's Wikipedia dump, as a zip, a folder or one file."""
    claim_column: str | None = None
    """The column that holds the claim or response. Reach into an object with a dot: output.text."""
    evidence_column: str | None = None
    """The column that holds the evidence or contexts."""
    label_column: str | None = None
    """The column that holds the label, or none."""
    id_column: str | None = None
    """The column that holds the id, or none."""
    split_column: str | None = None
    """The column that says train, dev or test, or none."""
    labels: str | None = None
    """What the file's labels mean, such as 0=NEI,1=SUPPORTS,2=REFUTES."""
    encoding: Encoding = None
    scrape: Flag = False
    """Fetch the evidence from the dataset's links."""
    knowledge_store: str | None = None
    """Select the evidence from AVeriTeC's knowledge store, a file or folder."""
    evidence_tokens: int | None = None
    """Select the sentences of longer evidence that bear most on the claim, up to this many tokens."""
    skip_flagged: Flag = False
    """Leave out the rows that FEVER 2.0's organisers flagged."""
    splits_from: str | None = None
    """An earlier run, whose splits this one keeps."""

    @property
    def flags(self) -> dict[str, Any]:
        columns = {
            "claim": self.claim_column,
            "evidence": self.evidence_column,
            "label": self.label_column,
            "id": self.id_column,
            "split": self.split_column,
        }
        return {
            "columns": {role: name for role, name in columns.items() if name} or None,
            "labels": None if self.labels is None else _pairs(self.labels),
            "encoding": self.encoding,
            "scrape": self.scrape or None,
            "knowledge_store": absolute(self.knowledge_store),
            "evidence_tokens": self.evidence_tokens,
            "skip_flagged": self.skip_flagged or None,
            "splits_from": absolute(self.splits_from),
        }


INGESTING = Ingesting()


def absolute(location: str | None) -> str | None:
    """A path that holds in any working folder. Names and addresses stay as they are."""
    path = expanded(location) if location else None
    return str(path.absolute()) if path and path.exists() else location


def _pairs(text: str) -> dict[str, str]:
    pairs = [part.rpartition("=") for part in text.split(",") if part.strip()]
    if not pairs or not all(name.strip() and label.strip() for name, _, label in pairs):
        raise AdversemError(f"Cannot read --labels {text!r}. Write it as 0=REFUTES,1=SUPPORTS.")
    return {name.strip(): label.strip() for name, _, label in pairs}
