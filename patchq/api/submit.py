"""The command that sends patches upstream."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from patchq.api.arguments import AnyPath, Several, patch_names, several
from patchq.api.commands import Commands
from patchq.model.errors import BadInput

if TYPE_CHECKING:
    from patchq.model.submission import Plan, Submission


class SubmitCommands(Commands):
    def pr(
        self,
        project: str,
        *patches: Several,
        version: str | None = None,
        yes: bool = False,
        dry_run: bool = False,
        draft: bool = False,
        title: str | None = None,
        body_file: AnyPath | None = None,
        reset_text: bool = False,
        base: str | None = None,
        branch: str | None = None,
        signoff: bool = False,
        with_deps: bool = False,
        keep: Several = None,
        new: bool = False,
        overwrite: str | None = None,
        offline: bool = False,
        run_stages: bool = False,
        on_plan: Callable[["Plan"], None] = lambda _plan: None,
    ) -> "Submission":
        """Opens or updates an upstream pull request. `on_plan` is called before anything is published."""
        from patchq.commands.pr.submit import submit
        from patchq.model.submission import Request

        with self._context(offline, run_stages) as context:
            request = Request(
                project,
                patch_names("pr", *patches),
                version=version,
                base=base,
                branch=branch,
                title=title,
                body=_read_body(self._input(body_file)) if body_file else None,
                keep=several(keep),
                overwrite=overwrite,
                draft=draft,
                signoff=signoff,
                with_deps=with_deps,
                new=new,
                reset_text=reset_text,
                yes=yes,
                dry_run=dry_run,
            )
            return submit(context, request, on_plan)


def _read_body(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        why = error.strerror if isinstance(error, OSError) else "it isn't UTF-8"
        raise BadInput(f"can't read {path}: {why}", "Give --body-file a UTF-8 text file.") from None
