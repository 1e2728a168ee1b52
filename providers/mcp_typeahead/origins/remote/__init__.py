"""`tool` and `url`: lists that are fetched from a host or an HTTP API."""
