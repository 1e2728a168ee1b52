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
  git_checkout:
    arguments:
      repo_path:
      branch_name: &revision
        source: revision
        allow: [HEAD, "*~*", "*^*", "*:*", "*@{*"]  # no branch can have such a name
  git_diff:
    arguments: {repo_path: , target: *revision}
  git_show:
    arguments: {repo_path: , revision: *revision}
  git_branch:
    arguments: {repo_path: , contains: *revision, not_contains: *revision}
  git_create_branch:
    # `branch_name` is new, so it is left as it is.
    arguments: {repo_path: , base_branch: revision}
