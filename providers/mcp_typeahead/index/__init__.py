"""Our own SQLite copy of a source's rows: its layout, build, search and refresh."""
