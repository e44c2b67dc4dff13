"""The built-in attacks.

An attack's docstring is its description, both in docs/attacks.md and in the prompts that ask a
language model to apply it.
"""
