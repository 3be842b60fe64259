"""JSON over HTTP, with the token rule, redirects, retries, rate limits, ETags and pages."""

import hashlib
import json
import math
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import mktime_tz, parsedate_tz
from http.cookiejar import DefaultCookiePolicy
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode, urljoin

import requests
from requests import Response

from patchq import __version__
from patchq.forge.locate import ForgeLocation, origin_of
from patchq.forge.tokens import ForgeToken, how_to_set_token
from patchq.forge.values import RateLimited, Refused, Timeouts, Unavailable
from patchq.model.errors import BadInput, ExternalFailure
from patchq.model.events import Events


class SavedReply(NamedTuple):
    etag: str
    data: Any
    next_page: str | None


class EtagCache:
    """Keeps replies on disk, because asking again with an ETag doesn't count against the rate limit.

    An entry that can't be read or written counts as missing, so the cache never causes a failure.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def load(self, url: str) -> SavedReply | None:
        try:
            saved = SavedReply(**json.loads(self._path(url).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None
        return saved if isinstance(saved.etag, str) else None

    def save(self, url: str, saved: SavedReply) -> None:
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            # A temporary file is its owner's alone, as replies about private repositories should be.
            with tempfile.NamedTemporaryFile("w", encoding="ascii", dir=self._folder, delete=False) as file:
                json.dump(saved._asdict(), file)
            Path(file.name).replace(self._path(url))

    def _path(self, url: str) -> Path:
        return self._folder / f"{hashlib.sha256(url.encode()).hexdigest()}.json"


_UNSTATED_WAIT = 60  # what GitHub asks for when a secondary limit names no time
_LONGEST_WAIT = 24 * 3600


def rate_limit_wait(reply: Response) -> float | None:
    """Seconds until the forge takes requests again, or None if this reply is no rate limit."""
    if reply.status_code not in (403, 429):
        return None
    wait = retry_after(reply)
    if wait is None and reply.headers.get("X-RateLimit-Remaining") == "0":
        reset = reply.headers.get("X-RateLimit-Reset", "")
        wait = _until(float(reset), reply) + 1 if reset.isdecimal() else _UNSTATED_WAIT
    if wait is None and (reply.status_code == 429 or b"rate limit" in reply.content.lower()):
        wait = _UNSTATED_WAIT
    return None if wait is None else min(max(wait, 1), _LONGEST_WAIT)


def retry_after(reply: Response) -> float | None:
    """The Retry-After header, which holds seconds or a date."""
    text = reply.headers.get("Retry-After", "").strip()
    if text.isdecimal():
        return float(text)
    moment = _timestamp(text)
    return None if moment is None else _until(moment, reply)


def _until(moment: float, reply: Response) -> float:
    # The server's clock counts, since ours may be off.
    return moment - (_timestamp(reply.headers.get("Date", "")) or time.time())


def _timestamp(date: str) -> float | None:
    parts = parsedate_tz(date)
    try:
        return mktime_tz(parts) if parts else None
    except (ValueError, OverflowError):
        return None


PAGE_SIZE = 100
CHECK_THE_API = "Check `forge.api` and `forge.kind` in upstream-map.yaml."
CLASSIC_TOKEN = "Use a classic token with the `public_repo` scope, or `gh auth login`."

_MAX_PAGES = 200
_MAX_REDIRECTS = 5
_MAX_LIMIT_WAITS = 3


class _Page(NamedTuple):
    data: Any
    next_page: str | None
    total: int = 0


class Client:
    def __init__(
        self,
        session: requests.Session,
        location: ForgeLocation,
        token: ForgeToken | None,
        cache: EtagCache,
        events: Events,
        timeouts: Timeouts,
    ) -> None:
        self._session = session
        self._location = location
        self._cache = cache
        self._events = events
        self._timeouts = timeouts
        self._origin = origin_of(location.api)
        self._token = token
        self.scopes: set[str] | None = None  # of a classic GitHub token, once a reply has named them
        session.headers["User-Agent"] = f"patchq/{__version__}"
        session.auth = self._authorize  # Set even with no token, or requests reads ~/.netrc.
        # A login cookie is as good as the token, and cookies ignore ports.
        session.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))

    def require_token(self) -> ForgeToken:
        if self._token is None:
            raise BadInput(f"there is no token for {self._origin}", how_to_set_token(self._location))
        return self._token

    def get(self, path: str, **query: str | int) -> Any:
        return self._read(self._url(path, query)).data

    def find(self, path: str, **query: str | int) -> Any:
        """Like `get`, but None for what isn't there."""
        try:
            return self.get(path, **query)
        except Refused as error:
            if error.status != 404:
                raise
            return None

    def each(self, path: str, key: str | None = None, **query: str | int) -> Iterator[Any]:
        """Yields a list's items, reading pages as needed. `key` names a list inside an object."""
        url, seen = self._url(path, query), 0
        for number in range(1, _MAX_PAGES + 1):
            page = self._read(url)
            items = (page.data[key] if key else page.data) or []
            yield from items
            seen += len(items)
            if page.next_page:
                url = page.next_page
            elif items and seen < page.total:  # Some Gitea lists have a count and no links.
                url = self._url(path, {**query, "page": number + 1})
            else:
                return
        raise ExternalFailure(f"{self._origin} lists over {_MAX_PAGES} pages for {path}", CHECK_THE_API)

    def write(self, method: str, path: str, body: Mapping[str, object]) -> Any:
        """Sends a change. A POST that may have arrived is not sent again."""
        self.require_token()
        return self._decode(self._request(method, self._url(path, {}), {}, body))

    def _url(self, path: str, query: Mapping[str, str | int]) -> str:
        return f"{self._location.api}{path}" + (f"?{urlencode(query)}" if query else "")

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._token and origin_of(request.url or "") == self._origin:
            request.headers["Authorization"] = f"token {self._token.secret}"
        return request

    def _read(self, url: str) -> _Page:
        saved = self._cache.load(url)
        reply = self._request("GET", url, {"If-None-Match": saved.etag} if saved else {}, None)
        if saved and reply.status_code == 304:
            return _Page(saved.data, saved.next_page)
        data = self._decode(reply)
        link = reply.links.get("next", {}).get("url")
        next_page = urljoin(reply.url, self._redact(link)) if link else None
        total = reply.headers.get("X-Total-Count", "")
        # A full last page keeps its ETag when another page appears behind it.
        may_hide_more = not next_page and (total or (isinstance(data, list) and len(data) >= PAGE_SIZE))
        if "ETag" in reply.headers and not may_hide_more:
            self._cache.save(url, SavedReply(self._redact(reply.headers["ETag"]), data, next_page))
        return _Page(data, next_page, int(total) if total.isdecimal() else 0)

    def _request(
        self, method: str, url: str, headers: dict[str, str], body: Mapping[str, object] | None
    ) -> requests.Response:
        pauses = [] if method == "POST" else list(self._timeouts.retry_pauses)
        waits: list[float] = []
        while True:
            try:
                reply = self._follow(method, url, headers, body)
            except (requests.RequestException, ValueError) as error:
                if not pauses:
                    raise self._unreachable(error) from None
                self._timeouts.sleep(pauses[0])
                pauses = []  # One more try is enough, as each can take a whole timeout.
                continue
            if (wait := rate_limit_wait(reply)) is not None:
                waits.append(wait)
                if len(waits) > _MAX_LIMIT_WAITS or sum(waits) > self._timeouts.rate_limit:
                    raise self._rate_limited(wait)
                self._events.warn(f"{self._origin} is limiting requests: waiting {math.ceil(wait)} s")
                self._timeouts.sleep(wait)
            elif reply.status_code >= 500 and pauses:
                asked = min(
                    retry_after(reply) or 0, self._timeouts.rate_limit / len(self._timeouts.retry_pauses)
                )
                self._timeouts.sleep(max(pauses.pop(0), asked))
            elif reply.status_code >= 400:
                raise self._failure(method, url, reply)
            else:
                if "X-OAuth-Scopes" in reply.headers:
                    self.scopes = set(reply.headers["X-OAuth-Scopes"].replace(",", " ").split())
                return reply

    def _follow(
        self, method: str, url: str, headers: dict[str, str], body: Mapping[str, object] | None
    ) -> requests.Response:
        """Follows redirects itself: requests would add ~/.netrc's login and turn a POST into a GET."""
        timeout = (self._timeouts.connect, self._timeouts.reply)
        for _ in range(_MAX_REDIRECTS + 1):
            data = None if body is None else json.dumps(body)
            reply = self._session.request(
                method, url, headers=headers, data=data, timeout=timeout, allow_redirects=False
            )
            if not reply.is_redirect:
                return reply
            url = urljoin(url, self._redact(reply.headers["Location"]))
            if method != "GET" and origin_of(url) != self._origin:
                raise ExternalFailure(f"{self._origin} redirects a change to another server", CHECK_THE_API)
        raise ExternalFailure(f"{self._origin} redirects without end", CHECK_THE_API)

    def _decode(self, reply: requests.Response) -> Any:
        try:
            return json.loads(
                self._redact(reply.content.decode(errors="replace")), object_hook=_without_tokens
            )
        except ValueError:
            raise ExternalFailure(f"{self._location.api} did not answer with JSON", CHECK_THE_API) from None

    def _redact(self, text: str) -> str:
        """Keeps a token that the server echoes out of messages, URLs and the cache."""
        return self._token.redact(text) if self._token else text

    def _unreachable(self, error: Exception) -> Unavailable:
        if isinstance(error, requests.exceptions.SSLError):
            hint = "If its certificate is from a private authority, set REQUESTS_CA_BUNDLE."
            return Unavailable(f"can't make a secure connection to {self._origin}", hint)
        problem = "timed out" if isinstance(error, requests.Timeout) else "can't be reached"
        return Unavailable(f"{self._origin} {problem}", "Check the network, and run the command again.")

    def _rate_limited(self, wait: float) -> RateLimited:
        moment = datetime.now(UTC) + timedelta(seconds=wait)
        hint = f"Try again in {math.ceil(wait / 60)} min, after {moment:%H:%M:%S} UTC."
        if self._token is None:
            hint += f" A token raises the limit. {how_to_set_token(self._location)}"
        return RateLimited(f"the rate limit of {self._origin} is used up", hint)

    def _failure(self, method: str, url: str, reply: requests.Response) -> ExternalFailure:
        status = reply.status_code
        message = f"{method} {url.partition('?')[0]} gave {status}: {self._explanation(reply)}"
        if status >= 500:
            return Unavailable(message, "Run the command again later.")
        if "not permitted to create or approve pull requests" in message:
            hint = (
                'Turn on "Allow GitHub Actions to create and approve pull requests", under the '
                "repository's Settings, Actions, General. Its organization may have to allow that first."
            )
        elif status not in (401, 403, 404):
            hint = "Correct what the forge objects to, and run the command again."
        elif self._token is None:
            hint = f"It may need a token. {how_to_set_token(self._location)}"
        elif status == 401:
            hint = f"The token from {self._token.source} is wrong or has expired: replace it."
        elif "by integration" in message:
            hint = (
                f"The token from {self._token.source} is an Actions or app token, which is no user's and "
                "reaches only what its `permissions` allow. To send a PR upstream, use a classic token."
            )
        elif "by personal access token" in message:
            hint = f"The token from {self._token.source} is fine-grained, and lacks that. {CLASSIC_TOKEN}"
        else:
            hint = f"Check that the token from {self._token.source} has access to it."
        return Refused(status, message, f"Check the name. {hint}" if status == 404 else hint)

    def _explanation(self, reply: requests.Response) -> str:
        try:
            data = self._decode(reply)
            details = (_detail(error) for error in data.get("errors") or [])
            text = "; ".join([data["message"], *details])
        except (ExternalFailure, AttributeError, KeyError, TypeError):
            text = self._redact(reply.reason or "")
        return "".join(letter if letter.isprintable() else " " for letter in text)[:400]


def _detail(error: Any) -> str:
    if isinstance(error, dict):
        return str(error.get("message") or f"{error.get('field')} is {error.get('code')}")
    return str(error)


def _without_tokens(item: dict[str, Any]) -> dict[str, Any]:
    """GitHub puts a short-lived token in its description of a private repository."""
    item.pop("temp_clone_token", None)
    return item
