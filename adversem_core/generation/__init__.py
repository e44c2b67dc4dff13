"""Variant generation: parse, edit, verbalize and check, with a row for every claim and attack."""
