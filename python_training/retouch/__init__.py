"""The product's retouching in differentiable form. Tests compare it with the compiled code."""
