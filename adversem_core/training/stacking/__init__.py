"""Training a stacked judge, which needs no labels: its examples, its weights and its calibration."""
