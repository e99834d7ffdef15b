"""Writes what MediaPipe 0.10.21 itself finds in the test portrait.

.venv-benchmark/bin/python -m tests.golden.mediapipe_output
"""

import json
from pathlib import Path

import numpy as np

from tests.support.photos import portrait, resized

PATH = Path(__file__).with_suffix(".json")


def picture(size):
    """At a detector's own size, MediaPipe's resizing, which aliases, plays no part."""
    return resized(portrait()[:480], size / 480)


if __name__ == "__main__":
    from mediapipe import solutions

    found = {}
    for name, selection, size in (("near", 0, 128), ("far", 1, 192)):
        (seen,) = (
            solutions.face_detection.FaceDetection(0.5, selection).process(picture(size)).detections
        )
        box = seen.location_data.relative_bounding_box
        centre = [(box.xmin + box.width / 2) * size - 0.5, (box.ymin + box.height / 2) * size - 0.5]
        found[name] = {"centre": centre, "side": box.width * size, "score": seen.score[0]}
    (mesh,) = solutions.face_mesh.FaceMesh(True).process(picture(128)).multi_face_landmarks
    points = np.array([(p.x, p.y, p.z) for p in mesh.landmark]) * 128 - (0.5, 0.5, 0)
    found["landmarks"] = points.round(2).tolist()
    PATH.write_text(json.dumps(found, separators=(",", ":")) + "\n")
