"""Read-only connections, and the statements that run on them."""
