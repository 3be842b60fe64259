"""Fetches an archive over HTTP."""

from collections.abc import Callable
from pathlib import Path

import requests
import urllib3
from requests.adapters import HTTPAdapter

from patchq.git.transport import Unreachable
from patchq.model.errors import BadInput, NoArchive
from patchq.upstream.archives.members import MOST_BYTES

_CHUNK = 1 << 18
_HINT = "Nothing was kept. Check the address and the network, and run it again."


def download(url: str, file: Path, timeout: float, progress: Callable[[str], None]) -> None:
    # Some servers call a .tar.gz gzip-encoded. Its digest is that of the bytes as they are sent.
    try:
        headers = {"Accept-Encoding": "identity"}
        with _session() as session, session.get(url, headers=headers, stream=True, timeout=timeout) as reply:
            if reply.status_code in (404, 410):
                raise NoArchive(
                    f"there is no archive at {url}", "Check the version, and the project's `archive`."
                )
            if reply.status_code != 200:
                raise Unreachable(f"can't download {url}: HTTP {reply.status_code} {reply.reason}", _HINT)
            _save(reply, url, file, progress)
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise Unreachable(f"can't download {url}: {_root_cause(error)}", _HINT) from None
    except ValueError as error:  # requests doesn't wrap the faults of a redirect's address
        raise Unreachable(f"can't download {url}: it leads to a malformed address ({error})", _HINT) from None


def _session() -> requests.Session:
    """Asks a busy server again, after a short wait."""
    retries = urllib3.Retry(
        connect=0,
        read=False,
        status=3,
        other=0,
        status_forcelist=(429, 500, 502, 503, 504),
        backoff_factor=0.5,
        respect_retry_after_header=False,  # it may ask for hours
        raise_on_status=False,
    )
    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retries))
    return session


def _save(reply: requests.Response, url: str, file: Path, progress: Callable[[str], None]) -> None:
    length = reply.headers.get("Content-Length", "")
    promised = int(length) if length.isdecimal() else 0
    size = 0
    with file.open("wb") as out:
        while max(size, promised) <= MOST_BYTES and (chunk := reply.raw.read(_CHUNK)):
            size += out.write(chunk)
            total = f" of {promised / 2**20:.1f}" if promised else ""
            progress(f"{size / 2**20:.1f}{total} MiB")
    if max(size, promised) > MOST_BYTES:
        raise BadInput(
            f"{url} is over the limit of {MOST_BYTES / 2**30:g} GiB", "Check that it is the right file."
        )
    if size < promised:
        raise Unreachable(f"the download of {url} broke off after {size} of {promised} bytes", _HINT)


def _root_cause(error: BaseException) -> str:
    while inner := error.__cause__ or error.__context__:
        error = inner
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
