"""`check`: finds a file's faults before its users do."""
