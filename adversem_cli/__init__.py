"""The `adversem` command. Its commands and flags are public, and these modules are private.

Each command is in the module of its name. `main`, `options`, `stages`, `monitoring`, `dry_run`,
`terminal` and `exits` are shared. Heavy imports are inside functions, so that `--help` is quick.
"""
