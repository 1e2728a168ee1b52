"""Our own copy of a source's rows, arranged for matching. docs/architecture.md explains it."""
