"""Making variants: parse, edit, verbalize and validate, with an outcome for every claim × attack."""
