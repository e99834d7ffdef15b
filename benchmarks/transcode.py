"""The baseline for a video: only decodes and encodes it, as `fagans enhance` does by default.

python benchmarks/transcode.py INPUT OUTPUT
"""

import os
import sys

import av

with av.open(sys.argv[1]) as source, av.open(sys.argv[2], "w") as target:
    video = source.streams.video[0]
    coded = target.add_stream("libx264", video.average_rate, {"crf": "16"})
    coded.width, coded.height, coded.pix_fmt = video.width, video.height, video.pix_fmt
    for stream in (video, coded):
        stream.thread_type, stream.thread_count = "AUTO", len(os.sched_getaffinity(0))
    for frame in source.decode(video):
        frame.pict_type = av.video.frame.PictureType.NONE
        target.mux(coded.encode(frame))
    target.mux(coded.encode(None))
