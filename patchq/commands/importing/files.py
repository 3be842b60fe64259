"""`patchq import PATH...`: adds patch files to a series, all or nothing."""

from collections.abc import Sequence
from pathlib import Path

from patchq.context import Context
from patchq.model.imports import Imported
from patchq.patch.importing.fitting import Options
from patchq.series.importing import add_patches, find_patches
from patchq.series.target import Keys, target_series
from patchq.upstream.session import Session


def import_patches(
    context: Context,
    project_name: str,
    paths: Sequence[Path],
    base: str | None,
    version: str | None,
    keys: Keys,
    options: Options = Options(),  # noqa: B008 - it is frozen
) -> Imported:
    with context.workspace.lock():
        project = context.workspace.project(project_name)
        found = find_patches(context, project, paths, keys, options)

        def run(session: Session) -> Imported:
            return add_patches(
                context, session, project, target_series(context, session, project, base, version), found
            )

        return context.run(run)
