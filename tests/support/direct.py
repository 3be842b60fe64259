"""Calls the operations in process, for the many tests that are about the engine and not the command line."""

from patchq.model.events import Events
from patchq.ops.importing.files import Keys, import_patches
from patchq.ops.rebasing.rebase import rebase
from patchq.service.context import Context
from patchq.workspace.workspace import Workspace


def context_of(patchq):
    return Context(Workspace.find(patchq.root), Events())


def carry(patchq, upstream, patches, base="v1", **keys):
    if not (patchq.root / "upstream-map.yaml").exists():
        patchq.start(upstream.path)
    folder, last = patchq.queue(upstream, base, patches)
    import_patches(context_of(patchq), "lib", [folder], base, None, Keys(**keys))
    return last


def dry_run(patchq, onto="main", **options):
    return rebase(context_of(patchq), "lib", onto, dry_run=True, **options)


def judged(patchq, onto="main"):
    """Gives the verdict on a series of one patch."""
    (judgement,) = dry_run(patchq, onto).patches
    return judgement


def verdicts_of(result):
    return [patch.verdict for patch in result.patches]
