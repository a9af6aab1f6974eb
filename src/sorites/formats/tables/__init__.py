"""Tables: which row is the header, which columns to read, and what a cell holds."""
