"""Compares two forms of a workspace, patch by patch. `diff` shows the result, and `check` uses its notes."""
