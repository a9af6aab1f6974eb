"""PyTorch models: the adapter for any module, and the built-in ones that stand on it."""
