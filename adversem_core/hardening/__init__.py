"""Hardening a judge whose weights cannot be tuned, with its own failures as examples in its prompt.

>>> from adversem_core.stages import Run, Settings
>>> harden(Run.open("runs/mine"), Settings(), "judge.yaml", "hardened.yaml")  # doctest: +SKIP
"""

from adversem_core.hardening.outcome import Hardening
from adversem_core.hardening.search import forecast_hardening, harden

__all__ = ["Hardening", "forecast_hardening", "harden"]
