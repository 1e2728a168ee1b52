"""`table` and `query`: rows in a database."""
