"""Questions in words, and the reading of replies."""
