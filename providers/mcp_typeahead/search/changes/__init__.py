"""`changed`: the rows that have changed since an index file was built, held in memory beside it."""
