"""Chooses the series and the keys for patches that `import` or `pick` adds."""

from dataclasses import dataclass

from patchq.context import Context
from patchq.model.errors import BadInput
from patchq.model.project import BASE_STAGE, Project
from patchq.model.series import PatchEntry, Series
from patchq.series.bases import require_recorded_digest, resolve_base
from patchq.upstream.session import Session
from patchq.workspace.names import check_optional_folder, version_name


@dataclass(frozen=True)
class Keys:
    """The keys that new patches get."""

    arch: tuple[str, ...] = ()
    os: tuple[str, ...] = ()
    stage: str = BASE_STAGE
    submodule: str = ""

    def entry(self, project: Project, name: str) -> PatchEntry:
        check_stage(project, self.stage)
        return PatchEntry(
            name,
            None,
            None,
            self.arch,
            self.os,
            self.stage,
            self.submodule and check_optional_folder(self.submodule),
        )


def check_stage(project: Project, stage: str) -> None:
    if stage not in project.stage_order:
        raise BadInput(
            f"{project.name} has no stage '{stage}'; it has {', '.join(project.stage_order)}",
            f"Give its command in upstream-map.yaml, as `stages: {{{stage}: [python, generate.py]}}`.",
        )


def target_series(
    context: Context, session: Session, project: Project, ref: str | None, version: str | None
) -> Series:
    """Returns the series to append to, which is empty if it is new."""
    workspace = context.workspace
    if ref is None:
        wanted = version and version_name(version)
        if not workspace.versions(project.name) or (
            wanted and wanted not in workspace.versions(project.name)
        ):
            raise BadInput(
                "a new series needs a base", "Pass --base REF, the commit that the patches apply to."
            )
        return context.series(project.name, version)[1]
    is_unnamed = ref.startswith("gitlink:") and not version  # it is named once the pin is resolved
    name = None if is_unnamed else version_name(version or ref)
    existing = (
        workspace.series(project.name, name) if name and name in workspace.versions(project.name) else None
    )
    if existing and existing.base.ref == ref:
        return existing  # the pin holds, even if the ref has moved
    base = resolve_base(session, project, ref, moved=bool(existing and existing.base.moved))
    require_recorded_digest(context, session, project, base)
    if name is None:
        return target_series(context, session, project, base.commit, base.ref)
    if existing and existing.base.commit != base.commit:
        raise BadInput(
            f"{existing.label} is based on {existing.base.ref}, not on {ref}",
            "Pass another --version, or leave out --base to append.",
        )
    return existing or Series(project.name, name, base)
