"""`init`: from a database's tables to the first version of a file."""
