"""Release archives as an upstream.

Each archive becomes a commit, and the project's git history is optional.
"""
