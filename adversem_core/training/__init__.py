"""Fine-tuning a judge on a mix of claims and variants. Nothing here needs Prefect or spaCy."""
