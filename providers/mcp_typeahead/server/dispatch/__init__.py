"""The one front end: which requests we answer, and how."""
