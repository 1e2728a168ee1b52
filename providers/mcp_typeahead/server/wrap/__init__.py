"""`wrap`: the front end before a server in another process."""
