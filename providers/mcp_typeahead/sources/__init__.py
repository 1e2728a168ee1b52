"""One module for each kind of source. `wrappers` add what the kinds have in common."""
