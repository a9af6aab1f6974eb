"""A small network of binary channels, run until nothing changes, that learns to compose."""
