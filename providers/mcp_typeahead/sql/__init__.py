"""Read-only connections and the statements that run on them. One module a dialect."""
