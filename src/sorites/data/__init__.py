"""Labelled hypotheses, and the label-free view of them that models get."""
