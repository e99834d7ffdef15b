"""The networks, and nothing of how they learn."""
