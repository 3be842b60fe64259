"""Finds the places that name one GPU target and lack another, and writes the plain ones."""
