"""The databases that can answer a keystroke: their connections, dialects and statements."""
