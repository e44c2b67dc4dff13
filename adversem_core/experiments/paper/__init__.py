"""Reproducing the AdvERSEM paper's experiments, and comparing them with its published tables."""
