"""The shipped weights, the folders that hold them, and the code that loads and runs them."""
