"""`diff` and `check`, and the workflows that run them."""
