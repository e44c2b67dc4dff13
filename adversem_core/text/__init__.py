"""Plain text: files, sentences, chunks of evidence and their ranking. Nothing here knows of graphs."""
