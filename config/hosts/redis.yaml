for: {name: Redis MCP Server, tools: [type]}  # redis-mcp-server, on PyPI
notes:
  - A store has too many keys to list. One step of SCAN gives the suggestions, and TYPE decides on any other key.
  - To Redis, an empty list, set or hash is no key, so reading one is refused too.
  - "Not guarded: keys that may be new, the key of `type`, fields, members, groups and indexes."
sources:
  key:
    tool: scan_keys
    with: {count: 500}
    rows: keys
    pages: "off"
    get: {tool: type, with: {key: ":value"}, pattern: '"type": ?"(?!none")(?P<type>[^"]+)"'}
tools:
  "*": {on_failure: pass}
  get: {arguments: {key: key}}
  delete: {arguments: {key: key}}
  expire: {arguments: {name: key}}
  rename: {arguments: {old_key: key}}
  "?range": {arguments: {name: key, key: key}}
  "?rem": {arguments: {name: key, key: key}}
  "?pop": {arguments: {name: key}}
  llen: {arguments: {name: key}}
  smembers: {arguments: {name: key}}
  "hget*": {arguments: {name: key}}  # here, `key` is a field
  hdel: {arguments: {name: key}}
  hexists: {arguments: {name: key}}
  get_vector_from_hash: {arguments: {name: key}}
  json_get: {arguments: {name: key}}
  json_del: {arguments: {name: key}}
  xdel: {arguments: {key: key}}
  xack: {arguments: {key: key}}
  xreadgroup: {arguments: {key: key}}
  xgroup_destroy: {arguments: {key: key}}
