"""Prefect flows. Private, but for the parameters of those that are deployed."""
