"""`checkout` and `save`: a series as commits in a real checkout, and back."""
