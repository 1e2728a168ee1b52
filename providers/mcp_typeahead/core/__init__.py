"""What an answer is and how a request finds its source. Knows no YAML, SQL or MCP."""
