"""One grammar of English that writes and reads facts and rules, for Datalog and Horn clauses."""
