"""`patchq test`: runs commands in the patched tree."""
