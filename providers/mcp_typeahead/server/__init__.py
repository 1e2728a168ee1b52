"""MCP: one dispatch, under our own server or in front of an existing one."""
