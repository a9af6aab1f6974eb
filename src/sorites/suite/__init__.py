"""The compositionality tests: pure functions from a source and a seed to trials."""
