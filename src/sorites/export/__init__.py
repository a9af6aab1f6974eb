"""Questions and answers in other tools' formats."""
