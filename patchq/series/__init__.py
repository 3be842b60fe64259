"""A series as a stack of trees: how it is loaded, and the one way in which it is written."""
