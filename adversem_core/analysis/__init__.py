"""Figures from a run's tables."""
