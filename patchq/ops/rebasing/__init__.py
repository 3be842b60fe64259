"""`rebase`, `pick` and `copy`."""
