"""`loader` and `handler`: a user's Python function."""
