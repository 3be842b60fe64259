"""Reads a file as code: its tokens, its comments and its blocks. It knows nothing of git."""
