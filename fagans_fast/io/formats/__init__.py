"""One module for each file format. Libraries code the pixels; these keep all that is round them."""
