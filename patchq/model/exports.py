"""What an export is asked for, and what it did."""

from dataclasses import dataclass
from pathlib import Path

from patchq.model.project import Format
from patchq.model.selection import Selection


@dataclass(frozen=True)
class ExportRequest:
    """None leaves a choice to its default."""

    project: str | None
    version: str | None
    selection: Selection
    format: Format | None
    out: Path | None
    branch: str | None
    force: bool
    check: bool
    index: bool = False
    record_origin: bool = False


@dataclass(frozen=True)
class Export:
    """One series' export. Under `--check`, `written` and `removed` say what an export would do."""

    project: str
    version: str
    format: Format
    path: Path  # the folder with the patches, or the repository
    tree: str
    patches: tuple[str, ...]
    skipped: tuple[str, ...]
    written: tuple[str, ...] = ()  # files relative to `path`, or the branch's ref
    removed: tuple[str, ...] = ()
    foreign: tuple[str, ...] = ()  # patch files there that patchq didn't write
    branch: str | None = None
    commit: str | None = None
    previous_commit: str | None = None
    is_configured: bool = False  # `path` is where the project's `export` key points

    @property
    def layout(self) -> Format:
        """The same as `format`. JSON calls it `layout`, because `format` is the JSON's own version there."""
        return self.format

    @property
    def changed(self) -> bool:
        return bool(self.written or self.removed)

    @property
    def is_current(self) -> bool:
        """Says whether the export is up to date.

        In the `export` key's folder, a foreign patch also makes it stale.
        """
        return not self.changed and not (self.is_configured and self.foreign)


@dataclass(frozen=True)
class ExportResult:
    exports: tuple[Export, ...]
    checked: bool

    @property
    def out_of_date(self) -> bool:
        return self.checked and not all(export.is_current for export in self.exports)

    @property
    def up_to_date(self) -> bool:
        return not self.out_of_date
