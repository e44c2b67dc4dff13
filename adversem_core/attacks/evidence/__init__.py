"""Helpers that read and edit a claim's evidence."""
