"""Metrics and statistics computed from a run's tables."""
