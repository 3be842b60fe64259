"""`import`: patch files, or a branch, as a series."""
