"""`init -- COMMAND`: from a server's tools to a file that guards them."""
