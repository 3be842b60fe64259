"""Which addresses may become links."""

import re
from urllib.parse import quote


def safe_url(url: str | None) -> str | None:
    """Gives a web address with nothing in it that could end a link, and None for any other kind."""
    if not url or len(url) > 2_000 or not re.match(r"https?://\w", url):
        return None
    return quote(url, safe="/:?#=%+,;~", errors="replace")
