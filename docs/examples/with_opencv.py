"""python with_opencv.py PHOTO OUTPUT"""

import sys

import cv2

import fagans_fast

source, target = sys.argv[1:]
frame = cv2.imread(source)
if frame is None:
    sys.exit(f"OpenCV cannot read {source}")
fagans_fast.enhance(frame, bgr=True, out=frame)  # In place: only the faces' pixels are written.
if not cv2.imwrite(target, frame):
    sys.exit(f"OpenCV cannot write {target}")
