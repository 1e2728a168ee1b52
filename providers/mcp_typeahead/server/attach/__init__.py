"""`attach`: the front end inside a Python server."""
