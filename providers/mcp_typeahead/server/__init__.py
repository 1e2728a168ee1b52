"""The protocol: our own server, and completions added to someone else's."""
