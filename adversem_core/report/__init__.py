"""The report: its content, and that content as HTML, Markdown and JSON."""
