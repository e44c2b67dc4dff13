"""The search for chains of sound edits that fool one judge. stages/search.py runs it on a run."""
