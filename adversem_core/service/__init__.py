"""What a service needs, short of an orchestrator: its file, its guard, and its series of runs."""
