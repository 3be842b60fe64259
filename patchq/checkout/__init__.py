"""A series as commits in a real checkout. `driver.py` writes every kind: to edit, to resolve and to test."""
