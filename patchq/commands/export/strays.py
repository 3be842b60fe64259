"""What an export finds in its folder that isn't this series' export."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from patchq.commands.export.manifest import Claim, is_plausible, recorded_export
from patchq.commands.reviewing.lines import diff_essence
from patchq.context import Context
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.series import Series
from patchq.patch.reader import read_patches
from patchq.series.stack import Stack


def import_command(series: Series, folder: Path, strays: Iterable[str]) -> Command:
    return Command("import", series.project, *(folder / path for path in strays), "--version", series.version)


def imported_since(folder: Path, strays: Iterable[str], stack: Stack) -> Iterator[Claim]:
    """Claims each file that has joined the series since the last export, or the build would meet it twice."""
    recorded = recorded_export(folder)
    joined = (one for one in stack.applied_patches if recorded and one.name not in recorded.patches)
    exported = {diff_essence(applied.patch.text.diff) for applied in joined}
    for path in strays:
        with suppress(BadInput, OSError):
            raw = (folder / path).read_bytes()
            changes = {diff_essence(patch.diff) for patch in read_patches(raw, path)}
            if changes and changes <= exported and is_plausible(claim := Claim.of(path, raw)):
                yield claim


def warn_of_other_version(
    context: Context, series: Series, out: Path, folder: Path, *, is_typed: bool
) -> None:
    """A build script that still names the old version's folder would get the new patches unnoticed."""
    recorded = recorded_export(folder)
    held = recorded.version if recorded and recorded.project == series.project else None
    others = set(context.workspace.versions(series.project)) - {series.version}
    named = next((part for part in out.parts[-2:] if part in others), None)
    if is_typed and named and series.version not in out.parts:
        other, fact = named, f"{out} is named for {named}, but gets the patches of {series.label}"
    elif held and held != series.version:
        other, fact = held, f"the patches of {series.label} replace those of {held} in {folder}"
    else:
        return
    tell = context.events.warn if is_typed else context.events.note
    tell(fact + (f". To export {other}, pass --version {other}" if other in others else ""))
