"""Patches applied in order, selections of them, and what builds on what."""
