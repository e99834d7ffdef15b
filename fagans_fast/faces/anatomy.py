"""Which of the face mesh's 468 points lie where. Outlines are closed, and in order."""

import numpy as np

from fagans_fast import _core

POINT_COUNT = 468

# fmt: off
OVAL = np.array([
    10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377,
    152, 148, 176, 149, 150, 136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109,
])
EYES = np.array([
    [33, 7, 163, 144, 145, 153, 154, 155, 133, 173, 157, 158, 159, 160, 161, 246],
    [263, 249, 390, 373, 374, 380, 381, 382, 362, 398, 384, 385, 386, 387, 388, 466],
])
BROWS = np.array([
    [46, 53, 52, 65, 55, 107, 66, 105, 63, 70],
    [276, 283, 282, 295, 285, 336, 296, 334, 293, 300],
])
LIPS = np.array([
    61, 146, 91, 181, 84, 17, 314, 405, 321, 375, 291, 409, 270, 269, 267, 0, 37, 39, 40, 185,
])
MOUTH = np.array([
    78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308, 415, 310, 311, 312, 13, 82, 81, 80, 191,
])
# fmt: on
HAIRLINE = np.array([54, 67, 10, 297, 284])
OUTER_EYE_CORNERS = np.array([33, 263])
CHEEKS = np.array([234, 454])
EAR_ROOTS = np.array([[127, 234, 93], [356, 454, 323]])
FOREHEAD, CHIN = 10, 152
LAYOUT = _core.FaceLayout(
    oval=OVAL.tolist(),
    outer_eye_corners=OUTER_EYE_CORNERS.tolist(),
    lips=LIPS.tolist(),
    mouth=MOUTH.tolist(),
    eyes=EYES.tolist(),
    brows=BROWS.tolist(),
)

# The distances that make a face recognisable, as pairs of points.
EXPRESSION = {"mouth width": (61, 291), "mouth opening": (13, 14)}
FEATURES = {
    "right eye width": (33, 133),
    "left eye width": (263, 362),
    "right eye opening": (159, 145),
    "left eye opening": (386, 374),
    "eye spacing": (133, 362),
    "right brow length": (70, 107),
    "left brow length": (300, 336),
    "right brow height": (105, 159),
    "left brow height": (334, 386),
    "nose width": (129, 358),
    "nostril spacing": (98, 327),
    "nose length": (168, 2),
    "nose to lip": (2, 0),
    "lip height": (0, 17),
    "chin height": (17, 152),
    "jaw width": (172, 397),
    "face width": (234, 454),
    "face height": (10, 152),
}
