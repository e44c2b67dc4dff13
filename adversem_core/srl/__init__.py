"""Who did what to whom: role labels and triples for each predicate, as tags on a text's words."""
