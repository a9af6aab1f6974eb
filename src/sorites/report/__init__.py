"""Figures, tables and HTML."""

from sorites.report.terminal import summary
from sorites.report.writing import write_comparison, write_report

__all__ = ["summary", "write_comparison", "write_report"]
