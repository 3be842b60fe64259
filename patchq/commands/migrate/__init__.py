"""`migrate`: every queue of a build system's checkout, in one go."""
