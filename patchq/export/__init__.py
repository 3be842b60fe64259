"""Writes a series in the form that a build tool applies. `export`, `check` and `bump --pr` use it."""
