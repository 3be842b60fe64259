"""From a repository's or a pull request's URL to the forge that serves it. Sends no request."""

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from patchq.model.errors import BadInput
from patchq.model.project import ForgeConfig, Project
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


GITHUB = "github"
GITEA = "gitea"

_KINDS = {"github": GITHUB, "gitea": GITEA, "forgejo": GITEA}
_API_FOLDERS = {GITHUB: "/api/v3", GITEA: "/api/v1"}
_PUBLIC_FORGES = {GITHUB_WEB: GITHUB, "https://codeberg.org": GITEA, "https://gitea.com": GITEA}
_GITHUB_HOSTS = ("github.com", "www.github.com", "ssh.github.com")

_NAME = r"(?!\.\.?(?:/|\Z))[A-Za-z0-9_.-]+"
_REPO = f"{_NAME}/{_NAME}"
_URL = re.compile(r"(?i)(https?|ssh|git|git\+ssh)://(?:[^/]*@)?([^/]+)/(.+)")
_SCP = re.compile(r"(?:[^/@]+@)?([^/\\:@]{2,}):(?!//)/?(.+)")  # one letter is a Windows drive
_PULL = re.compile(rf"(https?://[^\s?#]+?/{_REPO})/(pulls?)/([0-9]{{1,10}})(?:[/?#]\S*|\.diff|\.patch)?")


@dataclass(frozen=True)
class ForgeLocation:
    kind: str  # GITHUB or GITEA
    api: str
    web: str
    repo: str  # OWNER/NAME
    fork: str | None = None  # None: the user's own

    def pull_url(self, number: int) -> str:
        return f"{self.web}/{self.repo}/{'pull' if self.kind == GITHUB else 'pulls'}/{number}"


@dataclass(frozen=True)
class PullAddress:
    web: str
    repo: str
    number: int
    kind: str  # as the URL's spelling suggests


@dataclass(frozen=True)
class _Remote:
    web: str
    repo: str
    kind: str | None


def locate(forges: ForgeSettings, url: str, config: ForgeConfig) -> ForgeLocation | None:
    """Finds a repository's forge, or None if neither the URL nor the `forge:` keys tell."""
    _check(config)
    remote = _parse_remote(url, _known_forges(forges))
    repo = config.repo or (remote.repo if remote else None)
    kind = _KINDS[config.kind.lower()] if config.kind else None
    if repo is None:
        return None
    if config.api:
        api = config.api.rstrip("/")
        kind = kind or _kind_of_api(forges, api)
        if kind == GITEA:  # its API is nowhere else, so the server's own URL will do
            api = api.removesuffix(_API_FOLDERS[GITEA]) + _API_FOLDERS[GITEA]
        web = GITHUB_WEB if api == GITHUB_API else api.removesuffix(_API_FOLDERS[kind])
        return ForgeLocation(kind, api, web, repo, config.fork)
    remote = remote or _default_remote(forges, kind or GITHUB, repo)
    if remote is None or (kind := kind or remote.kind) is None:
        return None
    return ForgeLocation(kind, _api_of(remote.web, kind), remote.web, repo, config.fork)


def locate_project(forges: ForgeSettings, project: Project) -> ForgeLocation | None:
    """Finds the forge where a project's work lands now, which is the one that its `forge:` keys describe."""
    return locate(forges, (project.moved_to or project).url, project.forge)


def locate_pull(
    forges: ForgeSettings, address: PullAddress, project: ForgeLocation | None = None
) -> ForgeLocation:
    """Finds a pull request's forge. The project's settings apply if it is on the same server."""
    if project and project.web == address.web:
        return replace(project, repo=address.repo, fork=None)
    kind = _known_forges(forges).get(address.web, address.kind)
    return ForgeLocation(kind, _api_of(address.web, kind), address.web, address.repo)


def parse_pull_url(text: str) -> PullAddress | None:
    match = _PULL.fullmatch(text.strip())
    remote = _parse_remote(match[1], _PUBLIC_FORGES) if match else None
    if not match or not remote:
        return None
    kind = remote.kind or (GITHUB if match[2] == "pull" else GITEA)
    return PullAddress(remote.web, remote.repo, int(match[3]), kind)


def same_pull(first: str, second: str) -> bool:
    """Says whether two URLs lead to one pull request, however they are spelled."""
    one, other = parse_pull_url(first.lower()), parse_pull_url(second.lower())
    return bool(one and other and (one.web, one.repo, one.number) == (other.web, other.repo, other.number))


def commit_url(forges: ForgeSettings, url: str, commit: str) -> str | None:
    """A commit's web page, if the repository is on a known forge."""
    found = locate(forges, url, ForgeConfig())
    return f"{found.web}/{found.repo}/commit/{commit}" if found else None


def compare_url(forges: ForgeSettings, url: str, old: str, new: str) -> str | None:
    """The web page of the changes between two commits, if the repository is on a known forge."""
    found = locate(forges, url, ForgeConfig())
    return f"{found.web}/{found.repo}/compare/{old}...{new}" if found else None


def _check(config: ForgeConfig) -> None:
    hint = "Correct it in upstream-map.yaml."
    if config.kind and config.kind.lower() not in _KINDS:
        raise BadInput(f"forge.kind is {config.kind!r}, not github, gitea or forgejo", hint)
    if config.api and not origin_of(config.api):
        # The value isn't shown, since it may hold a password.
        raise BadInput("forge.api must be an http(s) URL with no user name or password", hint)
    for key, name in (("repo", config.repo), ("fork", config.fork)):
        if name and not re.fullmatch(_REPO, name):
            raise BadInput(f"forge.{key} is {name!r}, not OWNER/NAME", hint)


def _known_forges(forges: ForgeSettings) -> dict[str, str]:
    """Each known web root's kind."""
    known = {str(origin): GITHUB for origin in enterprise_origins(forges)}
    if root := gitea_root(forges):
        known[root] = GITEA
    return known | _PUBLIC_FORGES


def _api_of(web: str, kind: str) -> str:
    return GITHUB_API if web == GITHUB_WEB else web + _API_FOLDERS[kind]


def _kind_of_api(forges: ForgeSettings, api: str) -> str:
    is_gitea = api.endswith(_API_FOLDERS[GITEA]) or _known_forges(forges).get(api) == GITEA
    return GITEA if is_gitea else GITHUB


def _default_remote(forges: ForgeSettings, kind: str, repo: str) -> _Remote | None:
    """Where `forge.repo` is when the project's URL is a local path."""
    web = next(map(str, enterprise_origins(forges)), GITHUB_WEB) if kind == GITHUB else gitea_root(forges)
    return _Remote(web, repo, kind) if web else None


def _parse_remote(url: str, known: Mapping[str, str]) -> _Remote | None:
    if match := _URL.fullmatch(url):
        scheme, host, path = match[1].lower(), match[2], match[3]
    elif match := _SCP.fullmatch(url):
        scheme, host, path = "ssh", match[1], match[2]
    else:
        return None
    is_web = scheme in ("http", "https")
    origin = origin_of(f"{scheme if is_web else 'https'}://{host}")
    parts = path.rstrip("/").removesuffix(".git").split("/")
    repo = "/".join(parts[-2:])
    if not origin or not re.fullmatch(_REPO, repo):
        return None
    if origin.host in _GITHUB_HOSTS:
        web = GITHUB_WEB
    elif is_web:
        web = "/".join([str(origin), *parts[:-2]])
    else:  # An ssh port says nothing about the web server's, so the host alone has to match.
        same_host = (root for root in known if (other := origin_of(root)) and other.host == origin.host)
        web = next(same_host, f"https://{origin.host}")
    return _Remote(web, repo, known.get(web))
