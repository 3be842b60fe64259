"""The checkout in which tests run. It stays in the cache, so that a build remakes only what changed."""

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

from patchq.checkout.driver import Checkout
from patchq.checkout.plan import Planned
from patchq.checkout.record import RepositoryRecord
from patchq.git.folders import remove_folder
from patchq.git.kept_tree import KeptTree
from patchq.git.process import GitFailed
from patchq.git.work_tree_files import blob_on_disk
from patchq.model.events import Events
from patchq.series.stack import Stack
from patchq.upstream.cache import digest
from patchq.workspace.atomic import write_atomically

_LOG_FOLDERS_KEPT = 20

Present = dict[str, RepositoryRecord]


class KeptCheckout:
    """The caller holds the lock of `home`."""

    def __init__(self, home: Path, events: Events) -> None:
        self.folder = home / "tree"
        self._home, self._events = home, events
        # It exists only while the checkout is whole, so a run that was killed halfway is seen.
        self._state = home / "state.json"

    def new_log_folder(self) -> Path:
        """Makes a folder for this run's logs, and deletes the oldest ones."""
        logs = self._home / "logs"
        for old in sorted(logs.glob("*/"))[: 1 - _LOG_FOLDERS_KEPT]:
            remove_folder(old)
        now = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
        folder = next(path for n in count(1) if not (path := logs / f"{now}-{n:02}").exists())
        folder.mkdir(parents=True)
        return folder

    def show(self, stack: Stack, *, clean: bool) -> None:
        """Makes the tracked files those of `stack`. Unless it is to be `clean`, other files stay."""
        present, base = self._present(), stack.base_tree.base
        checkout = Checkout(self.folder, self._events, present)
        plans = checkout.plan(stack, all_submodules=True)
        for path, record in present.items():
            with suppress(GitFailed):
                self._set_edits_aside(path, record)
        self._state.unlink(missing_ok=True)
        is_written = False
        if present and not clean:
            # A command may have damaged the repository, or left a file where a patch now puts one.
            with suppress(GitFailed):
                self._restore(present, plans)
                checkout.write(base, plans)
                is_written = True
        if not is_written:
            remove_folder(self.folder)
            Checkout(self.folder, self._events, {}).write(base, plans)
        state = {path: [one.record.base, one.record.head, one.record.ignored] for path, one in plans.items()}
        write_atomically(self._state, json.dumps(state).encode())

    def _present(self) -> Present:
        try:
            state = json.loads(self._state.read_bytes())
            found = {
                path: RepositoryRecord(base, head, (), ignored)
                for path, (base, head, ignored) in state.items()
            }
        except (OSError, ValueError):
            return {}
        return found if all((self.folder / path / ".git/HEAD").is_file() for path in found) else {}

    def _set_edits_aside(self, path: str, record: RepositoryRecord) -> None:
        """Saves edits to tracked files as a patch, since someone may have tried a fix here."""
        if edits := KeptTree(self.folder / path).edits_since(record.head):
            file = self._home / "edits" / f"{digest(path, edits)[:12]}.patch"
            if not file.exists():
                write_atomically(file, edits)
                self._events.note(f"Files in {self.folder / path} were edited. That is now kept in {file}")

    def _restore(self, present: Present, plans: Mapping[str, Planned]) -> None:
        for path, record in present.items():
            if path not in plans:
                remove_folder(self.folder / path)
                continue
            KeptTree(self.folder / path).restore(record.head)
            for name, blob in record.ignored.items():
                if blob_on_disk(self.folder / path / name) not in (None, blob):
                    (self.folder / path / name).unlink()
