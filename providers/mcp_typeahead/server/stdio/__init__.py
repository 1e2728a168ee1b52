"""`serve` on standard input and output."""
