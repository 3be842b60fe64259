"""Wording that messages and reports share."""

from collections.abc import Collection
from itertools import islice


def first_few(names: Collection[str], most: int = 3) -> str:
    """Returns "a, b and 3 more"."""
    listed = ", ".join(islice(names, most))
    return f"{listed} and {len(names) - most} more" if len(names) > most else listed
