"""The baseline for a video: only decodes and encodes it, as `fagans enhance` does by default.

python benchmarks/transcode.py INPUT OUTPUT
"""

import os
import sys

import av

with av.open(sys.argv[1]) as source, av.open(sys.argv[2], "w") as target:
    video = source.streams.video[0]
    coded = target.add_stream("libx264", video.average_rate, {"crf": "16"})
    decoder, encoder = video.codec_context, coded.codec_context
    encoder.width, encoder.height, encoder.pix_fmt = decoder.width, decoder.height, decoder.pix_fmt
    for codec in (decoder, encoder):
        codec.thread_type, codec.thread_count = "AUTO", len(os.sched_getaffinity(0))
    for frame in source.decode(video):
        frame.pict_type = av.video.frame.PictureType.NONE
        target.mux(coded.encode(frame))
    target.mux(coded.encode(None))
