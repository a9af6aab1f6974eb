"""Diagnostic classifiers: what can be read off the hidden states of a trained model."""
