"""What the tests share: servers that they start, and ways to talk to ours."""
