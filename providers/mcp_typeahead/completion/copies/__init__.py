"""Our copies of an origin's rows: where they lie, and when they are read again."""
