"""Which server a URL names, and which servers the user's environment names."""

import ipaddress
import re
from typing import NamedTuple

from patchq.model.settings import ForgeSettings

GITHUB_WEB = "https://github.com"
GITHUB_API = "https://api.github.com"

_DEFAULT_PORTS = {"http": 80, "https": 443}
# Strict on purpose: Python and curl disagree about the host once it has `@`, `\` or escapes in it.
_ORIGIN = re.compile(
    r"(https?)://([a-z0-9._-]+|\[[0-9a-f:]+\])(?::([0-9]{1,5}))?(?:[/?#]|\Z)", re.IGNORECASE | re.ASCII
)


class WebOrigin(NamedTuple):
    scheme: str
    host: str
    port: int

    def __str__(self) -> str:
        port = "" if self.port == _DEFAULT_PORTS[self.scheme] else f":{self.port}"
        return f"{self.scheme}://{self.host}{port}"

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host.strip("[]")).is_loopback
        except ValueError:
            return self.host == "localhost"


def origin_of(url: str) -> WebOrigin | None:
    """The scheme, host and port of a plain http(s) URL, and None for anything else."""
    match = _ORIGIN.match(url)
    if not match:
        return None
    scheme = match[1].lower()
    return WebOrigin(scheme, match[2].lower(), int(match[3] or _DEFAULT_PORTS[scheme]))


def enterprise_origins(forges: ForgeSettings) -> tuple[WebOrigin, ...]:
    """Where GH_HOST says that GitHub Enterprise is. Plain http counts on loopback only."""
    host = forges.enterprise_host.strip()
    urls = [host] if "://" in host else [f"https://{host}", f"http://{host}"]
    return tuple(
        origin
        for origin in map(origin_of, urls)
        if origin and origin.host != "github.com" and (origin.scheme == "https" or origin.is_loopback)
    )


def gitea_root(forges: ForgeSettings) -> str | None:
    """GITEA_URL as a web root, which may end in a folder."""
    url = forges.gitea_url.strip().rstrip("/").removesuffix("/api/v1")
    if "://" not in url:
        url = f"https://{url}"
    origin = origin_of(url)
    return "/".join([str(origin), *url.split("/")[3:]]) if origin else None
