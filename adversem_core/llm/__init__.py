"""Calls to OpenAI-compatible models: never paid twice, never over the cap, no error taken as data."""
