"""The networks in PyTorch, and their export to model folders. Retouching never imports this."""
