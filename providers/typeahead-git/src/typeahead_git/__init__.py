"""Guards for mcp-server-git. They are in provider.yaml."""
