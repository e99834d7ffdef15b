"""The paper's comparison of methods."""
