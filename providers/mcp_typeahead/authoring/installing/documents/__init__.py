"""Settings files as text, edited so that their comments and layout stay."""
