"""Calls the operations in process, for the many tests that are about the engine and not the command line."""

from patchq import open_workspace
from patchq.api.environment import read_settings
from patchq.context import Context
from patchq.model.events import Events
from patchq.workspace.workspace import Workspace


def context_of(patchq):
    return Context(Workspace.find(patchq.root), Events(), read_settings())


def carry(patchq, upstream, patches, base="v1", **keys):
    if not (patchq.root / "upstream-map.yaml").exists():
        patchq.start(upstream.path)
    folder, last = patchq.queue(upstream, base, patches)
    open_workspace(patchq.root).import_("lib", folder, base=base, **keys)
    return last


def dry_run(patchq, onto="main", **options):
    return open_workspace(patchq.root).rebase("lib", onto=onto, dry_run=True, **options)


def judged(patchq, onto="main"):
    """Gives the verdict on a series of one patch."""
    (judgement,) = dry_run(patchq, onto).patches
    return judgement


def verdicts_of(result):
    return [patch.verdict for patch in result.patches]
