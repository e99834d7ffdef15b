"""The product's retouching in differentiable form. Tests hold it to the compiled code."""
