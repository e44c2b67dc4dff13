"""Syntactic analysis with spaCy, corrected where its errors are known and flagged where suspect."""
