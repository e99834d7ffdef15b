"""Trains the networks in PyTorch, and exports them. Retouching never imports this."""
