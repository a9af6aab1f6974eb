"""The report of `sorites test` and `sorites run`."""
