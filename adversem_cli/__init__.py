"""The `adversem` command. Its modules import the rest of the product only when a command runs."""
