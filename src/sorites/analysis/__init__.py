"""Scores, intervals, overlap and the audit."""
