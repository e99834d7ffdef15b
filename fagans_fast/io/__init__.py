"""Reads and writes image files and their metadata, PIL images, saved edits and tables."""
