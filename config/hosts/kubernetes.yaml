for: {name: kubernetes, tools: [kubectl_get]}  # mcp-server-kubernetes, on npm
notes:
  - Where you may not list a kind of resource, its names pass unchecked.
  - "Not guarded: resource types, containers, Helm releases, and names or namespaces that may be new."
sources:
  type:  # only suggested, since kubectl takes many spellings
    values: [pods, deployments, services, configmaps, secrets, statefulsets, jobs, nodes, namespaces]
  context:
    tool: kubectl_context
    with: {operation: list}
    rows: contexts
    value: name
    pages: "off"
  namespace:
    tool: kubectl_get
    with: {resourceType: namespaces, context: ":context", output: name}
    pattern: &names '^\S+?/(?P<value>.+)$'
    pages: "off"
    depends_on: {context: {missing: any}}
  node:
    tool: kubectl_get
    with: {resourceType: nodes, output: name}
    pattern: *names
    pages: "off"
  pod:
    tool: kubectl_get
    with: {resourceType: pods, namespace: ":namespace", context: ":context", output: name}
    pattern: *names
    pages: "off"
    depends_on: &place {namespace: {missing: any}, context: {missing: any}}
  resource:
    tool: kubectl_get
    with: &of_a_type {resourceType: ":resourceType", namespace: ":namespace", context: ":context", output: name}
    pattern: *names
    pages: "off"
    depends_on: &typed {resourceType: {missing: any}, namespace: {missing: any}, context: {missing: any}}
  resource_or_prefix:  # `kubectl describe` takes the start of a name too
    tool: kubectl_get
    with: *of_a_type
    pattern: *names
    pages: "off"
    depends_on: *typed
    get:
      tool: kubectl_describe
      with: {resourceType: ":resourceType", name: ":value", namespace: ":namespace", context: ":context"}
      pattern: "^(?P<heading>Name):"
tools:
  "*": {on_failure: pass, arguments: {context: context, namespace: namespace}}
  "kubectl_*": {arguments: {resourceType: {source: type, allow: ["*"]}, namespace: {source: namespace, unless: &all {allNamespaces: true}}}}
  kubectl_get: {arguments: {name: {source: resource, unless: *all}}}
  kubectl_describe: {arguments: {name: {source: resource_or_prefix, unless: *all}}}
  kubectl_delete: {arguments: {name: {source: resource, unless: *all}}}
  kubectl_logs: {arguments: {resourceType: , name: {source: resource, allow: ["*/*"]}}}
  kubectl_scale: {arguments: {name: resource}}  # unchecked if the call omits resourceType
  kubectl_patch: {arguments: {name: resource}}
  kubectl_rollout: {arguments: {resourceType: , name: resource}}
  exec_in_pod: {arguments: {name: {source: pod, allow: ["*/*"]}}}  # as in deploy/web
  node_management: {arguments: {nodeName: node}}
  # It is marked read-only, but it switches the context. It also takes an ARN.
  kubectl_context: {arguments: {name: {source: context, rewrite: nothing, allow: ["*cluster/*"]}}}
  # A manifest or a chart may create its own namespace, and flags may name another cluster.
  kubectl_apply: {arguments: {namespace: }}
  kubectl_create: {arguments: {namespace: }}
  kubectl_generic: {arguments: {namespace: }}
  install_helm_chart: {arguments: {namespace: }}
