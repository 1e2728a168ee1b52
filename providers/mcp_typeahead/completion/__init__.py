"""Queries, answers, and the graph of arguments. Knows no YAML, SQL or MCP."""
