"""The attack catalogue, and what attacks are made of."""
