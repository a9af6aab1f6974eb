"""The page and the table of `sorites probe`."""
