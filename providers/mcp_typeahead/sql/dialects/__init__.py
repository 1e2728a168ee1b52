"""One module for each database that can answer live."""
