"""Mail and diff text, as bytes."""
