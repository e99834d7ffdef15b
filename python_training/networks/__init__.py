"""The network architectures. `stages/` trains them."""
