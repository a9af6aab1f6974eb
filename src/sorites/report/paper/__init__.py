"""The report of `sorites reproduce`."""
