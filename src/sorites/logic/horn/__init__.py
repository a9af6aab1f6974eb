"""The logic of facts and of rules such as `a & b -> c`, whose proofs branch."""
