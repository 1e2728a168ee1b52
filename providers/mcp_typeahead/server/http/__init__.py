"""`serve --http`."""
