"""The command that feeds a build."""

from typing import TYPE_CHECKING

from patchq.api.arguments import AnyPath, Several, as_path, choice, selection
from patchq.api.commands import Commands
from patchq.model.errors import BadInput

if TYPE_CHECKING:
    from patchq.model.exports import ExportResult


class ExportCommands(Commands):
    def export(
        self,
        project: str | None = None,
        *,
        version: str | None = None,
        arch: Several = None,
        os: Several = None,
        format: str | None = None,
        out: AnyPath | None = None,
        branch: str | None = None,
        index: bool = False,
        record_origin: bool = False,
        force: bool = False,
        check: bool = False,
        offline: bool = False,
        run_stages: bool = False,
    ) -> "ExportResult":
        """Writes the patches for a build. With `check`, it only says whether they are `up_to_date`."""
        from patchq.commands.export.export import export_series
        from patchq.model.exports import ExportRequest
        from patchq.model.project import Format

        layout = choice(Format, format, "--format") if format else None
        if record_origin and not (layout is Format.BRANCH or (branch and not layout)):
            raise BadInput("--record-origin is for a branch", "Add --format branch.")
        folder = None if out is None else as_path(out)
        with self._context(offline, run_stages) as context:
            chosen = selection(context, arch, os)
            request = ExportRequest(
                project, version, chosen, layout, folder, branch, force, check, index, record_origin
            )
            return export_series(context, request)
