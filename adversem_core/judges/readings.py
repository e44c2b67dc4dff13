"""A classifier's latest outputs, which a stacked judge shares with its base and with itself."""

import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from adversem_core.hashing import content_key
from adversem_core.models.pairs import TextPair

if TYPE_CHECKING:
    from adversem_core.models.classifier import ClassifierOutput

_REMEMBERED = 50_000

Outputs = list["ClassifierOutput | None"]


class SharedReadings:
    """Remembers what each pair gave and how long it took, so that no judge looks quick for reusing it."""

    def __init__(self) -> None:
        self._known: OrderedDict[str, tuple[ClassifierOutput | None, float]] = OrderedDict()

    def read(
        self, model: str, pairs: Sequence[TextPair], read: Callable[[Sequence[TextPair]], Outputs]
    ) -> tuple[Outputs, float]:
        """Return the output for each pair, and the seconds that were saved. *model* is the key of *read*."""
        keys = {pair: content_key(model, pair.evidence, pair.claim) for pair in pairs}
        found = {pair: self._known[key] for pair, key in keys.items() if key in self._known}
        saved, started = sum(seconds for _, seconds in found.values()), time.monotonic()
        new = [pair for pair in keys if pair not in found]
        outputs, each = read(new), (time.monotonic() - started) / max(1, len(new))
        for pair, output in zip(new, outputs, strict=True):
            found[pair] = self._known[keys[pair]] = output, each
        while len(self._known) > _REMEMBERED:
            self._known.popitem(last=False)
        return [found[pair][0] for pair in pairs], saved
