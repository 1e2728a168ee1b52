"""Where rows really are. Each folder opens the sources of its kinds."""
