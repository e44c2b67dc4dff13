"""Posting a summary of a report to Slack, a webhook or an orchestrator."""
