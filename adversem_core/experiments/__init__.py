"""Experiments: judges trained in several ways and with several seeds, compared in one report."""
