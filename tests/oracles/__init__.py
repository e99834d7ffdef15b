"""Slow, plain twins of the compiled kernels. They share no code with them."""
