"""From a found face to its `Edit`: who gets how much, the gain, and the warp."""
