"""Speed and memory, beside the baselines in the same run: `make benchmark`."""
