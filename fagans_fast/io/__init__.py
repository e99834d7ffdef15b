"""Images as PIL objects and as files."""
