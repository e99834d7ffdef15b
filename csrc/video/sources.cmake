# The sources that render onto video frames.
