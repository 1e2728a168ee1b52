"""From YAML to a checked, typed model, with the line of every key."""
