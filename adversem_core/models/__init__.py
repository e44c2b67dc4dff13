"""Pretrained transformer models: finding them, loading them, and running them on claims."""
