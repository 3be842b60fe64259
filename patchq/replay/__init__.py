"""Takes a stack to another base, and gives each patch its verdict."""
