"""Caches and local clones, refs, submodules, patch sources and stage runs."""
