"""Relates facial attributes to a table of ratings, and writes a report."""

from fagans_fast.errors import needing

with needing("analysis"):
    from fagans_fast.analysis.data_set import DataSet, RatingsError
    from fagans_fast.analysis.output import Analysis
    from fagans_fast.analysis.pipeline import analyze

__all__ = ["Analysis", "DataSet", "RatingsError", "analyze"]
