"""Predict how raters would score each face, and list the best shot first."""

import argparse
import math

from fagans_fast.cli.attributes import add_arguments

__all__ = ["add_arguments", "run"]


def run(arguments: argparse.Namespace) -> int:
    from fagans_fast.attributes import FaceScore, Reading, Scorer
    from fagans_fast.attributes.listing import Listing

    def photo_score(photo: Reading[FaceScore]) -> float:
        """The mean score weighted by face area, so that a passer-by counts for little."""
        area = sum(face.size**2 for face in photo.faces)
        return sum(face.score * face.size**2 for face in photo.faces) / area if area else -math.inf

    listing = Listing[FaceScore](
        ("score", "percentile"),
        lambda face: (face.score, face.percentile),
        lambda face: f"score {face.score:+.2f}, percentile {face.percentile:.0f}",
        lambda photos: sorted(photos, key=photo_score, reverse=True),
    )
    listing.show(Scorer(arguments.model, arguments.threads), arguments)
    return int(listing.failed)
