"""Sources that add one behaviour to another source."""
