"""Databases without a dialect. Their rows are matched only in an index, so plain SQL will do."""
