"""Facts and rules with variables, relations and explicit negation."""
