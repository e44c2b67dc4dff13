"""Prefect tasks. Private: the Python API is `adversem_core`."""
