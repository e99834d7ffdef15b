"""Predicts CelebA's 40 attributes, or a rating, for each face of a photo."""

from fagans_fast.attributes.folder import Reading, read_folder
from fagans_fast.attributes.names import NAMES
from fagans_fast.attributes.predictors import AttributeReader, FaceAttributes, FaceScore, Scorer

__all__ = [
    "NAMES",
    "AttributeReader",
    "FaceAttributes",
    "FaceScore",
    "Reading",
    "Scorer",
    "read_folder",
]
