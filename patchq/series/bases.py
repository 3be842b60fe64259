"""Turns a ref that the user typed into the base of a series."""

from patchq.context import Context
from patchq.model.project import Project
from patchq.model.series import Base
from patchq.upstream.base import LATEST
from patchq.upstream.base_tree import names_release, upstream_of
from patchq.upstream.session import Session


def resolve_base(
    session: Session, project: Project, ref: str, *, moved: bool = False, current: Base | None = None
) -> Base:
    """`current` is where the series is now, which tells `latest` how releases are named."""
    if ref == LATEST:
        from patchq.upstream.latest import latest_release

        ref, _, reason = latest_release(session, project, current, moved=moved)
        session.events.note(f"latest is {ref}: {reason}")
    return base_at(session, project, ref, moved=moved)


def base_at(session: Session, project: Project, ref: str, *, moved: bool) -> Base:
    """Takes `ref` as it is written, even if that is `latest`."""
    if not moved and names_release(project, ref):
        return session.open_archives(project).release(ref)
    commit = session.resolve(upstream_of(session, project, moved=moved), ref)
    return Base(commit[:12] if ref.startswith("gitlink:") else ref, commit, moved)


def require_recorded_digest(context: Context, session: Session, project: Project, base: Base) -> None:
    """Refuses an archive whose digest differs from the one that another series recorded for that release."""
    if not base.sha256:
        return
    for version in context.workspace.versions(project.name):
        other = context.workspace.series(project.name, version).base
        if other.sha256 and other.ref == base.ref:
            session.open_archives(project).need_release(other)
