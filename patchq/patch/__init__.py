"""Reads and writes patch files: the mail around a diff, and the diff itself. Diffs stay bytes throughout."""
