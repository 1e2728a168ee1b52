for: {name: sqlite, tools: [list_tables, append_insight]}  # mcp-server-sqlite, on PyPI
notes: ["Not guarded: the names inside SQL."]
sources:
  table:
    tool: list_tables
    pattern: "'name': ['\"](?P<value>.+?)['\"]}"  # the reply is a Python literal
    pages: "off"
    # For views, and for names in quotes or in another case.
    get: {tool: describe_table, with: {table_name: ":value"}, pattern: "(?P<column>'cid': 0)"}
tools:
  describe_table: {arguments: {table_name: table}}
