"""AdvERSEM's logic, usable from Python with no orchestrator. Start at `adversem_core.stages`."""
