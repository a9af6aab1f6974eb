"""Formulas, knowledge bases, provers and checkers. No files, no learning."""
