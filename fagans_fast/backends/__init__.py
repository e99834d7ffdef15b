"""The devices that run the networks and the renderer: the CPU, or an NVIDIA GPU."""
