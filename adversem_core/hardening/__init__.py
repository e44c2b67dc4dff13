"""Hardening a judge whose weights cannot be tuned, with its own failures as examples in its prompt."""

from adversem_core.hardening.outcome import Hardening as Hardening
from adversem_core.hardening.search import forecast_hardening as forecast_hardening
from adversem_core.hardening.search import harden as harden
