"""What stops a patch, where it comes from, and what resolves it."""
