"""The checks that decide whether a variant is kept or rejected."""
