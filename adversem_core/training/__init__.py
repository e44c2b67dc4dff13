"""Training judges. Nothing here needs Prefect or spaCy."""
