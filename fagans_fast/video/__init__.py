"""Reads and writes video files and animations. Animations do not need PyAV."""
