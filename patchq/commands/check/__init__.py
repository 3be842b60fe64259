"""`patchq check`: finds every fault of the workspace in one run."""
