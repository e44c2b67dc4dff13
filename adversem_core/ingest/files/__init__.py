"""Fetching, unpacking and parsing a dataset's files into rows, whatever their columns mean."""
