"""Watching a judge over time: the gate for CI, comparing runs, and posting summaries."""
