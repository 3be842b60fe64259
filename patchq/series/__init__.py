"""Loads a series as a stack of trees, compares series, and has the only code that writes one."""
