"""Where a person works on the stopped patch: the work folder, or a whole checkout."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from patchq.context import Context
from patchq.git.folders import remove_folder
from patchq.job.attempt import Attempt
from patchq.job.pending import CheckoutPlace, Pending, PendingStore
from patchq.job.workfolder import OpenFile, Reading, WorkFolder, new_shelf, put
from patchq.judge.decisions import patch_id
from patchq.judge.outcome import Outcome
from patchq.model.objects import EMPTY_TREE
from patchq.workspace.set_aside import SET_ASIDE

if TYPE_CHECKING:
    from patchq.job.stopped_checkout import StoppedCheckout


class Workplace:
    def __init__(self, context: Context, store: PendingStore, pending: Pending) -> None:
        self.context, self.store, self.pending = context, store, pending
        self._shelf = context.workspace.state_path / SET_ASIDE
        if pending.checkout and not _is_stopped_checkout(Path(pending.checkout.folder)):
            context.events.warn(f"{pending.checkout.folder} is gone, so the work folder takes its place")
            pending.checkout, pending.patch = None, None

    @property
    def folder(self) -> WorkFolder:
        return self.store.folder(self.pending)

    @property
    def checkout(self) -> "StoppedCheckout | None":
        if self.pending.checkout is None:
            return None
        from patchq.job.stopped_checkout import StoppedCheckout

        top = Path(self.pending.checkout.folder)
        return StoppedCheckout(top, self.pending.submodule, self.pending.files, self.context.events)

    @property
    def path(self) -> Path:
        return (self.checkout or self.folder).path

    def read(self) -> Reading:
        return (self.checkout or self.folder).read() if self.pending.patch else Reading()

    def run_mergetool(self) -> None:
        from patchq.git.conflicted_index import mergetool_settings
        from patchq.job.mergetool import merge_in_folder

        root = self.context.workspace.root
        if checkout := self.checkout:
            checkout.index.run_mergetool(mergetool_settings(root))
        elif self.pending.patch:
            self.folder.restore_missing()
            merge_in_folder(self.folder, root)

    def shows(self, attempt: Attempt, stop: Outcome) -> bool:
        pending = self.pending
        # A checkout has the files around the conflicts too, and a decision on an earlier patch changes those.
        if pending.checkout and stop.merge and stop.merge.tree != pending.tree:
            return False
        return (pending.patch, pending.files) == (stop.applied.name, _files_to_open(attempt, stop))

    def leave(self, *, edits_were_used: bool) -> None:
        """Ends a stop. Edits that no resolution took up are kept."""
        keep = not edits_were_used and self.read().has_edits
        if checkout := self.checkout:
            if self.folder.path.is_dir():
                self._empty_work_folder()
                keep = keep or self.read().has_edits
            # Saved first, since the index is about to lose what the decisions now hold.
            name, self.pending.patch = self.pending.patch, None
            self.store.save(self.pending)
            checkout.close(name or "a patch", keep_edits=keep)
        elif keep:
            shelf = self.folder.set_aside(self._shelf)
            self.context.events.warn(
                f"your edits for {self.pending.patch} weren't used, and are kept in {shelf}"
            )

    def show(self, attempt: Attempt, stop: Outcome) -> None:
        pending = self.pending
        pending.patch, pending.opened = None, {}
        self.describe(attempt, stop)
        self.store.save(pending if pending.checkout else replace(pending, files={}))  # they can be large
        if pending.checkout and (checkout := self.checkout):
            checkout.show(attempt, stop, all_submodules=pending.checkout.all_submodules)
        else:
            self.folder.create()
        pending.patch = stop.applied.name

    def describe(self, attempt: Attempt, stop: Outcome) -> None:
        """Notes what a resolution of this stop will need."""
        from patchq.judge.conflicts.answering import OpenMerge

        pending, merge = self.pending, stop.merge
        pending.patch_id, pending.files = patch_id(stop.applied.patch), _files_to_open(attempt, stop)
        pending.submodule, pending.tree = (stop.judgement.submodule, merge.tree) if merge else ("", "")
        opened = merge if isinstance(merge, OpenMerge) else OpenMerge(EMPTY_TREE, ())
        pending.settled, pending.moves, pending.memory_key = (
            dict(opened.settled),
            opened.moves,
            opened.memory_key,
        )

    def move_to(self, place: CheckoutPlace, attempt: Attempt, stop: Outcome) -> None:
        """Shows the stop in a checkout from now on. Edits in the work folder go along, unstaged."""
        pending, is_shown = self.pending, self.shows(attempt, stop)
        if not (pending.checkout and pending.checkout.folder == place.folder and is_shown):
            if pending.checkout or not is_shown:
                self.leave(edits_were_used=False)
                remove_folder(self.folder.path)
            pending.checkout = place
            self.describe(attempt, stop)
            assert self.checkout
            self.checkout.show(attempt, stop, all_submodules=place.all_submodules)
            pending.patch = stop.applied.name
            self.store.save(pending)
        self._empty_work_folder()

    def _empty_work_folder(self) -> None:
        """Comes last and can be repeated, so that the edits outlive a run that is cut short."""
        folder, checkout = self.folder, self.checkout
        assert checkout
        reading = folder.read()
        if reading.has_edits:
            for path in (path for path in [*folder.files, *reading.extra] if path not in reading.untouched):
                source, target = folder.path / path, checkout.path / path
                if (
                    source.is_file()
                    and not (target.is_dir() or target.is_symlink())
                    and checkout.is_unedited(path)
                ):
                    checkout.put_edit(path, source.read_bytes())
                    self.context.events.note(
                        f"your edit of {path} is in the checkout now, and waits for `git add`"
                    )
            folder.set_aside(self._shelf)
        remove_folder(folder.path)

    def set_resolutions_aside(self) -> None:
        """Keeps the files that a person settled at earlier stops, whether or not they will fit again."""
        files = {
            f"{name}/{path}": file.after.data
            for name, resolution in self.pending.decisions.resolutions.items()
            for path, file in resolution.files.items()
            if file.after
        }
        if files:
            shelf = new_shelf(self._shelf)
            for path, data in files.items():
                put(shelf, path, data)
            self.context.events.note(f"your resolutions are remembered, and their files are kept in {shelf}")


def _is_stopped_checkout(folder: Path) -> bool:
    from patchq.checkout.record import read_record

    record = read_record(folder)
    return bool(record and record.is_stopped)


def _files_to_open(attempt: Attempt, stop: Outcome) -> dict[str, OpenFile]:
    from patchq.judge.conflicts.answering import OpenMerge

    labels = (f"upstream {attempt.job.onto.ref}", f"patch {stop.applied.name}")
    restated = stop.merge.restated if isinstance(stop.merge, OpenMerge) else ()
    return {
        one.file.path: OpenFile.of(attempt.session.store, one, *labels, is_restated=one.file.path in restated)
        for one in (stop.merge.conflicts if stop.merge else ())
    }
