"""The built-in attacks, a family to a module."""
