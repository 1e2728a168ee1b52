# @modelcontextprotocol/server-filesystem, on npm
for: {name: secure-filesystem-server, tools: [list_allowed_directories]}
notes:
  - Paths in the first allowed directory are checked. New paths, and paths elsewhere, are left to the server.
  - If your client's roots replace that directory, set `folder` to the first root, where relative paths start.
sources:
  path:
    folder: {tool: list_allowed_directories, pattern: '^(?P<value>(/|[A-Za-z]:\\).*)$'}
    folders: true
    hidden: true
    outside: true
tools:
  "read_*": {arguments: {path: path, paths: path}}
  "list_directory*": {arguments: {path: path}}
  directory_tree: {arguments: {path: path}}
  search_files: {arguments: {path: path}}
  get_file_info: {arguments: {path: path}}
  edit_file: {arguments: {path: path}}
  move_file: {arguments: {source: path}}
  "*": {on_failure: pass}
