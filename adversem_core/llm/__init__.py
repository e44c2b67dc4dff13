"""Calls to OpenAI-compatible models, with a reply cache, a cost cap, retries and batches."""
