sources:
  revision:
    tool: git_branch
    with: {repo_path: ":repo_path", branch_type: all}
    pattern: '^[*+ ] (?:remotes/)?(?P<value>\S+)$'
    # No tool lists tags or hashes. But this call fails unless git knows the commit.
    get:
      tool: git_branch
      with: {repo_path: ":repo_path", branch_type: local, contains: ":value"}
      pattern: '(?P<exists>\A)'

tools:
  "git_*":
    arguments:
      repo_path:
      revision: &revision
        source: revision
        allow: [HEAD, "*~*", "*^*", "*:*", "*@{*"]  # no branch can have such a name
      target: *revision
      contains: *revision
      not_contains: *revision
      base_branch: revision
  # To other tools, `branch_name` may be a new branch.
  git_checkout: {arguments: {branch_name: *revision}}
