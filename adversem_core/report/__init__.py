"""The report: its content, and that content as HTML, Markdown, JSON, CSV and LaTeX."""
