"""Replaying a series on a tree, with landing evidence and conflicts. Values in, values out."""
