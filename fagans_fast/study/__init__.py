"""A blind rating study: people choose between two versions of a photo."""
