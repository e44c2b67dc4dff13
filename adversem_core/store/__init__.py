"""Run folders: where stages keep their tables, their unfinished work and the manifest."""
