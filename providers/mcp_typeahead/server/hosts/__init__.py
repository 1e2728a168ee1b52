"""The server behind the front end: our own, or one that someone else wrote."""
