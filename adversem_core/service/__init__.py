"""The parts of the service that need no orchestrator: its file, its guard and its dated runs."""
