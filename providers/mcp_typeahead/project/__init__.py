"""A loaded file at work: its sources, its databases and its content, and how long they live."""
