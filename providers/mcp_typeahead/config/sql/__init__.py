"""What can be told from the text of SQL and of database URLs, without connecting."""
