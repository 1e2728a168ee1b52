"""`attach` and `wrap`: completions in front of a server that someone else wrote."""
