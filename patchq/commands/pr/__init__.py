"""`pr`: patches as an upstream pull request."""
