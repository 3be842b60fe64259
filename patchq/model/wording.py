"""Small helpers for the wording of messages."""

from collections.abc import Collection


def some(names: Collection[str]) -> str:
    """Lists the first three names, and counts the rest."""
    listed = ", ".join(list(names)[:3])
    return f"{listed} and {len(names) - 3} more" if len(names) > 3 else listed
