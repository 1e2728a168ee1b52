"""`install`: puts `wrap` in front of the servers in a client's settings file, and takes it away."""
