"""Processes the input files and folders of `fagans enhance` and `fagans translate`."""
