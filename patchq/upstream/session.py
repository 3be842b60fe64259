"""A session holds the object store and the open upstream repositories for one piece of work."""

import gc
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from patchq.git.process import GitFailed
from patchq.git.store import Store
from patchq.git.trees import file_at
from patchq.model.errors import BadInput
from patchq.model.events import Events
from patchq.model.mail import PatchText
from patchq.model.objects import GITLINK
from patchq.model.project import Project
from patchq.model.series import PatchSource
from patchq.model.settings import Settings
from patchq.upstream.base import Upstream
from patchq.upstream.local import LocalUpstream
from patchq.upstream.remote import RemoteUpstream
from patchq.workspace.names import check_ref, check_url, is_path

if TYPE_CHECKING:
    from patchq.upstream.archives.upstream import ArchiveUpstream

Result = TypeVar("Result")
_OBJECTS_WORTH_COLLECTING = 100_000


def _same_repository(url: str) -> str:
    return url.rstrip("/").removesuffix(".git").lower()


@dataclass(frozen=True, eq=False, repr=False)
class Access:
    """How upstreams are reached."""

    root: Path  # relative paths start here
    clones: Mapping[str, str] = field(default_factory=dict)
    settings: Settings = field(default_factory=Settings)
    events: Events = field(default_factory=Events)


class Session:
    def __init__(self, access: Access) -> None:
        self.access = access
        self.events = access.events
        self.settings = access.settings
        self.store = Store(owns_process=access.settings.owns_process)
        self.opened: dict[str, Upstream] = {}
        self.holders: dict[str, Upstream] = {}  # by commit, for one that only the user's checkout may have
        self._archives: dict[tuple[str, int | None], ArchiveUpstream] = {}
        self.patch_files: dict[object, tuple[PatchText, bytes]] = {}  # each is read and parsed once
        self.source_texts: dict[PatchSource, PatchText] = {}

    def open(self, url: str) -> Upstream:
        if not url:
            raise BadInput(
                "this needs upstream's git history, and the project has only release archives",
                "Give the project a `url` as well, in upstream-map.yaml.",
            )
        if url not in self.opened:
            place = self.place_of(url)
            if is_path(place):
                path = self.access.root / Path(place).expanduser()
                self.opened[url] = LocalUpstream(url, path, self.store, self.events, self.settings)
            else:
                self.opened[url] = RemoteUpstream(place, self.store, self.events, self.settings)
        return self.opened[url]

    def open_archives(self, project: Project) -> "ArchiveUpstream":
        from urllib.parse import unquote

        from patchq.upstream.archives.upstream import ArchiveUpstream

        if project.archive is None:
            raise BadInput(
                f"a series of {project.name} is based on a release archive, but the project has no `archive`",
                "Add that key in upstream-map.yaml.",
            )
        key = project.archive, project.strip
        if key not in self._archives:
            place = self.place_of(project.archive)
            place = re.sub(r"(?i)^file://(?:/(?=[a-z]:))?(.*)", lambda url: unquote(url[1]), place)
            template = str(self.access.root / Path(place).expanduser()) if is_path(place) else place
            history = partial(self.open, project.url) if project.url else None
            self._archives[key] = ArchiveUpstream(
                project.address, template, project.strip, history, self.store, self.events, self.settings
            )
        return self._archives[key]

    def place_of(self, url: str) -> str:
        """Returns the local clone that the user has set for a URL, or else the URL."""
        clones = {_same_repository(key): path for key, path in self.access.clones.items()}
        return clones.get(_same_repository(check_url(url)), url)

    def resolve(self, upstream: Upstream, ref: str) -> str:
        """Resolves a ref, which may also be `gitlink:REPO:PATH`, the pin that a superproject holds."""
        if not ref.startswith("gitlink:"):
            return upstream.resolve(check_ref(ref))
        place, _, path = ref.removeprefix("gitlink:").rpartition(":")
        url, _, revision = place.partition("#")
        if not url or not path:
            raise BadInput(f"'{ref}' names no submodule", "Write gitlink:REPO:PATH or gitlink:REPO#REF:PATH.")
        tree = self.store.commit(self.open(url).resolve(check_ref(revision or "HEAD"))).tree
        pointer = file_at(self.store, tree, path.strip("/"))
        if not pointer or pointer.mode != GITLINK:
            raise BadInput(
                f"{url} has no submodule at '{path}'", "See its paths with `git submodule status`."
            )
        upstream.need_commit(pointer.id)
        return pointer.id


def in_session(access: Access, job: Callable[[Session], Result]) -> Result:
    """Runs a job. If it fails on a damaged cache, rebuilds that and runs the job once more."""
    if access.settings.owns_process and gc.get_count()[0] > _OBJECTS_WORTH_COLLECTING:
        gc.collect()  # the garbage of earlier sessions
    session = Session(access)
    try:
        return job(session)
    except GitFailed:
        session.store.close()
        caches = [upstream for upstream in session.opened.values() if isinstance(upstream, RemoteUpstream)]
        if access.settings.offline or not sum(cache.rebuild_if_damaged() for cache in caches):
            raise
        session = Session(access)
        return job(session)
    finally:
        session.store.close()
