"""Inputs and tools that tests and benchmarks share."""
