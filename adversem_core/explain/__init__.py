"""Saliency: which words a local judge's verdict rests on."""
