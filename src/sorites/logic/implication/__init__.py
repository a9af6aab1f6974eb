"""The logic of `A -> B`, whose one rule is transitivity: a proof is a directed path."""
