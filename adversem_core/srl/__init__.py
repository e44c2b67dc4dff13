"""Semantic role labelling (SRL), OpenIE triples, and the SemBERT model that reads them as tags."""
