"""Takes in what GNU patch, quilt or git would apply. Only import loads this: stored patches are strict."""
