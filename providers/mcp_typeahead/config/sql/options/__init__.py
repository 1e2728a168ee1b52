"""What the options in a database URL mean. They are checked when a file is loaded."""
