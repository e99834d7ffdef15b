"""Shows a webcam, retouched. Q ends it.

The window needs opencv-python. `--record` also works with opencv-python-headless.
"""

import argparse
import time

import cv2

from fagans_fast import Enhancer

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("source", nargs="?", default="0", help="a camera's number, or a video file")
parser.add_argument("--record", metavar="MP4", help="write the frames, and open no window")
arguments = parser.parse_args()

live = arguments.source.isdigit()
camera = cv2.VideoCapture(int(arguments.source) if live else arguments.source)
if not camera.isOpened():
    parser.error(f"cannot open {arguments.source}")
stream, recorder = Enhancer().stream(format="bgr"), cv2.VideoWriter()
try:
    while (frame := camera.read()[1]) is not None:
        seconds = time.monotonic() if live else camera.get(cv2.CAP_PROP_POS_MSEC) / 1000
        stream(frame, seconds, out=frame)
        if arguments.record:
            if not recorder.isOpened():
                codec, rate = cv2.VideoWriter.fourcc(*"mp4v"), camera.get(cv2.CAP_PROP_FPS) or 30
                recorder.open(arguments.record, codec, rate, frame.shape[1::-1])
            recorder.write(frame)
        else:
            cv2.imshow("fagans_fast", frame)
            if cv2.waitKey(1) == ord("q"):
                break
finally:
    recorder.release()
    camera.release()
