"""`advise`: the database indexes that our queries need."""
