"""Forms with live drop-downs."""
