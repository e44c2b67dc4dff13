"""Pretrained transformer models: finding them, and running them on pairs of texts."""
