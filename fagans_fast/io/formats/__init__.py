"""One module for each file format. Libraries code the pixels; these modules handle the rest."""
