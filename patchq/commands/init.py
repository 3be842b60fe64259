"""`patchq init`: starts a workspace, and with `--github` writes its GitHub Actions workflows."""

import hashlib
import json
import re
from importlib.resources import files
from pathlib import Path

from patchq.git.revision_files import folder_in_repository
from patchq.model.errors import BadInput
from patchq.model.results import Done
from patchq.workspace.atomic import disk_errors, write_atomically
from patchq.workspace.contents import DiskFiles
from patchq.workspace.layout import MAP_FILE
from patchq.workspace.workspace import Workspace

_STAMP = "# Written by `patchq init --github`, which leaves it alone once it is edited. {}\n"
_FROM_VARIABLE = "${{ vars.PATCHQ_SOURCE }}"


def init_with_workflows(folder: Path, source: str | None) -> Done:
    if source is not None:
        _check_source(source)
    started = init(folder)
    root = folder.resolve()
    inside = folder_in_repository(root) or ""
    top = root.parents[inside.count("/")] if inside else root
    if "${{" in inside:
        raise BadInput(f"a workflow can't name the folder {inside}", "Rename it, leaving out `${{`.")
    # A repository may hold several workspaces, and each gets workflows of its own.
    slug = re.sub(r"[^a-z0-9]+", "-", inside.lower()).strip("-")
    values = {
        "SOURCE": json.dumps(source, ensure_ascii=False) if source else _FROM_VARIABLE,
        "WORKSPACE": json.dumps(inside or ".", ensure_ascii=False),
        "WORKSPACE_ID": slug or "root",
        "INSTALL": _template("install-steps").rstrip("\n"),
    }
    details, lacks_source = [], False
    for name in ("review", "status", "bump"):
        text = re.sub(r"%([A-Z_]+)%", lambda found: values[found[1]], _template(name))
        path = f".github/workflows/{'-'.join(filter(None, ('patchq', name, slug)))}.yml"
        details.append(_write(DiskFiles(top), path, text, replacing=source is not None))
        lacks_source |= _FROM_VARIABLE.encode() in (DiskFiles(top).read(path) or b"")
    if lacks_source:
        details.append(
            "They fail until --install-from or the repository variable PATCHQ_SOURCE says where patchq is."
        )
    next_step = "patchq init --github --install-from SOURCE" if lacks_source else "commit them, and push"
    return Done(started.summary, tuple(details), next_step)


def _check_source(source: str) -> None:
    hint = "Give what pip can install: git+https://HOST/OWNER/patchq@COMMIT, a wheel's URL, or ./FOLDER."
    if not source.strip() or not source.isprintable() or "${{" in source or source.startswith("-"):
        raise BadInput(f"--install-from {source!r} can't go into a workflow", hint)
    if re.search(r"https?://[^/]*@", source):
        raise BadInput("--install-from holds a user name or token, which would be committed", hint)


def _template(name: str) -> str:
    return (files("patchq") / "templates" / f"{name}.yml").read_text(encoding="utf8")


def _stamped(text: str) -> bytes:
    body = text.encode("utf8", "surrogateescape")
    return _STAMP.format(hashlib.sha256(body).hexdigest()[:12]).encode() + body


def _write(disk: DiskFiles, path: str, text: str, *, replacing: bool) -> str:
    existing = disk.read(path)
    if existing is not None:
        existing = existing.replace(b"\r\n", b"\n")  # git may have converted it
        if existing != _stamped(existing.partition(b"\n")[2].decode("utf8", "surrogateescape")):
            return f"Kept {path}, which has been edited. Delete it to get a new one."
        if existing == _stamped(text) or not replacing:
            return f"Kept {path}."
    with disk_errors(f"write {path}"):
        write_atomically(disk.locate(path), _stamped(text))
    return f"Wrote {path}."


def init(folder: Path) -> Done:
    existed = (folder / MAP_FILE).is_file()
    root = Workspace.create(folder).root
    summary = f"{root} is a workspace already." if existed else f"Started a workspace in {root}."
    return Done(summary, next_step="patchq add PROJECT --url URL")
