"""ISO codes and time zones. The sources are in provider.yaml."""
