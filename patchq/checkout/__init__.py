"""A series as commits in a real checkout."""
