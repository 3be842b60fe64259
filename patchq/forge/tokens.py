"""Finds the user's token for a server. Only the environment says which server may get which token."""

import base64
import re
import shutil
import subprocess
from dataclasses import dataclass, field

from patchq.forge.locate import (
    GITEA,
    GITHUB_API,
    GITHUB_WEB,
    ForgeLocation,
    WebOrigin,
    enterprise_origins,
    gitea_root,
    origin_of,
)
from patchq.model.errors import BadInput
from patchq.model.settings import ForgeSettings

_GITHUB_ORIGINS = (GITHUB_WEB, GITHUB_API)


@dataclass(frozen=True)
class ForgeToken:
    source: str  # the variable or command, for messages
    secret: str = field(repr=False)

    @property
    def is_fine_grained(self) -> bool:
        return self.secret.startswith("github_pat_")

    def redact(self, text: str) -> str:
        # No forge issues a token this short, and replacing one would garble ordinary words.
        return text if len(self.secret) < 8 else text.replace(self.secret, "***")


@dataclass(frozen=True)
class Credentials:
    """What lets git push to one URL."""

    url: str
    token: ForgeToken

    @property
    def _login(self) -> str:
        return base64.b64encode(f"x-access-token:{self.token.secret}".encode()).decode()

    def redact(self, text: str) -> str:
        """Takes the token out of what git relays from a server."""
        return self.token.redact(text.replace(self._login, "***"))

    def git_config(self) -> list[tuple[str, str]]:
        """Settings to pass, in this order, through GIT_CONFIG_KEY_n and never as arguments."""
        # Scoped to the URL, so that `insteadOf` can't take the header elsewhere.
        scope = f"http.{self.url}"
        return [
            # Clears one that a CI checkout left behind. Git ignores the case, and a dict keeps both.
            (f"{scope}.extraheader", ""),
            (f"{scope}.extraHeader", f"Authorization: Basic {self._login}"),
            (f"{scope}.followRedirects", "false"),  # git would send the header to the new host
        ]


def token_for(forges: ForgeSettings, url: str) -> ForgeToken | None:
    """The token that belongs to this URL's scheme, host and port."""
    origin = origin_of(url)
    if origin is None:
        return None
    if str(origin) in _GITHUB_ORIGINS:
        return _from_variable(forges, "GH_TOKEN") or _from_variable(forges, "GITHUB_TOKEN") or _from_gh()
    if origin in enterprise_origins(forges) and (token := _from_variable(forges, "GH_ENTERPRISE_TOKEN")):
        return token
    if origin == origin_of(gitea_root(forges) or ""):
        return _from_variable(forges, "GITEA_TOKEN")
    return None


def push_credentials(forges: ForgeSettings, push_url: str) -> Credentials | None:
    """None means that no token belongs to this URL, which leaves git to its own credentials."""
    token = token_for(forges, push_url)
    return Credentials(push_url, token) if token else None


def how_to_set_token(location: ForgeLocation) -> str:
    origin = origin_of(location.api)
    if origin is None or str(origin) in _GITHUB_ORIGINS:
        return "Set GH_TOKEN or GITHUB_TOKEN to a classic token with `public_repo`, or run `gh auth login`."
    if location.kind == GITEA:
        return f"If {origin} is your forge, set GITEA_TOKEN and GITEA_URL={location.web}."
    if origin.scheme == "http" and not origin.is_loopback:
        return "Use an https URL: GH_ENTERPRISE_TOKEN is never sent over plain http."
    return f"If {origin} is your forge, set GH_ENTERPRISE_TOKEN and GH_HOST={_host_and_port(origin)}."


def _host_and_port(origin: WebOrigin) -> str:
    return str(origin).partition("://")[2]


def _from_variable(forges: ForgeSettings, name: str) -> ForgeToken | None:
    return _checked(name, forges.tokens.get(name, ""))


def _from_gh() -> ForgeToken | None:
    program = shutil.which("gh")
    if program is None:
        return None
    # Without --hostname, gh answers with the token of GH_HOST.
    command = [program, "auth", "token", "--hostname", "github.com"]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return _checked("`gh auth token`", done.stdout.decode(errors="replace"))


def _checked(source: str, text: str) -> ForgeToken | None:
    secret = text.strip()
    # The HTTP library would quote a malformed header in its error.
    if not re.fullmatch(r"[!-~]*", secret):
        raise BadInput(f"{source} holds characters that no token has", "Set it to the token alone.")
    return ForgeToken(source, secret) if secret else None
