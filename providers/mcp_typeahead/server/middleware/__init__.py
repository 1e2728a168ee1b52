"""What `serve` does around each request."""
