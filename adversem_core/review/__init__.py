"""Reviewing variants on a sheet, and freezing what the reviewers settled as a test set."""
