"""A photo in memory: its pixels, its colour space, and regions of it."""
