"""`file`: one reader for each format, each yielding records as it goes."""
