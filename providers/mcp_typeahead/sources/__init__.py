"""One module for each kind of source, and for each way to verify a copy."""
