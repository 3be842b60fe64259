"""`patchq save`: `reading.py` reads a checkout's commits, and `stacking.py` makes a series of them."""
