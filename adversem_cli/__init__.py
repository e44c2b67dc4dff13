"""The `adversem` command. Its commands and flags are public, and these modules are private.

They import the rest of the product only when a command runs.
"""
