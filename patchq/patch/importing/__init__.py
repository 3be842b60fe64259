"""Reads any patch that GNU patch, quilt or git would apply. Only import is this tolerant."""
