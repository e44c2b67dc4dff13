"""The stages of a run as plain functions: each reads a run folder and publishes into it."""
