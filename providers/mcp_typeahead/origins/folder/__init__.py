"""`folder`: the files below a folder."""
