"""One module for each training stage, and the losses that they share."""
