"""How typed text is compared with stored text. Pure functions."""
