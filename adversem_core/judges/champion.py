"""champion: the best judge that a service has trained, which is an hf: judge by another name."""

from typing import Any

from adversem_core.judges.base import Judge
from adversem_core.store.series import champion_named


class Champion(Judge):
    """Stands for the folder of a series' champion, so it is never made itself."""

    kind = "champion"
    entries = ()

    @classmethod
    def parse_target(cls, spec: str) -> str:
        return spec.partition(":")[2]

    @classmethod
    def expand(cls, spec: str) -> dict[str, Any]:
        title, folder = champion_named(spec)
        return {"judge": f"hf:{folder}", "name": title}

    @classmethod
    def is_path(cls, target: str) -> bool:
        return True
