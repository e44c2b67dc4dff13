"""The attack catalogue, and the building blocks of attacks."""
