"""Array types, argument checks and threads, which every other package uses."""
