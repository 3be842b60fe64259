"""Reads and writes series.yaml."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import PurePosixPath

from patchq.model.errors import BadInput
from patchq.model.project import BASE_STAGE
from patchq.model.selection import split_names
from patchq.model.series import Base, DroppedPatch, PatchEntry, PatchSource, Series, UpstreamPlan
from patchq.workspace import names
from patchq.workspace.layout import FORMAT, MAP_FILE
from patchq.workspace.render import Data, Inline, present
from patchq.workspace.splice import rewrite
from patchq.workspace.yaml_file import Fields, YamlFile

SERIES_KEYS = ("format", "base", "rebased_from", "source_forms", "patches", "dropped")
BASE_KEYS = ("ref", "commit", "moved", "sha256")
PATCH_KEYS = (
    "file",
    "name",
    "source",
    "arch",
    "os",
    "stage",
    "submodule",
    "upstream",
    "not_upstream",
    "origin",
    "release_only",
    "test",
    "enables",
    "places",
    "renamed_from",
)
SOURCE_KEYS = ("url", "commit", "path")
UPSTREAM_KEYS = ("pr", "commit", "local_only")
DROPPED_KEYS = (
    "name",
    "subject",
    "upstream_commit",
    "reason",
    "landed",
    "submodule",
    "files",
    "origin",
    "renamed_from",
)
# Older files have no `landed` key. The patchq that wrote them began the reason with one of these.
_OLD_WORDS_FOR_LANDED = ("upstream already has its content", "the new base already has its content")


def read_series(
    document: YamlFile, project: str, version: str, stages: Sequence[str] | None = None
) -> Series:
    """Reads a series. Its patches may use only `stages`, if those are given."""
    top = Fields.of_file(document, SERIES_KEYS)
    base = read_base(top.mapping("base"))
    patches: dict[str, PatchEntry] = {}
    for fields in top.mappings("patches", "a patch", "file"):
        entry = _read_entry(fields)
        if stages is not None:
            with fields.at("stage"):
                check_stage(entry, project, stages)
        if (other := patches.setdefault(entry.name.casefold(), entry)) is not entry:
            problem = f"duplicate patch name {entry.name!r}: an earlier patch is named {other.name!r}"
            raise fields.error("file", problem, "Rename or remove one. Names must differ in more than case.")
    dropped = tuple(map(_read_dropped, top.mappings("dropped", "a dropped patch", "name")))
    forms = tuple((top.text("source_forms") or "").split())
    return Series(project, version, base, tuple(patches.values()), dropped, top.text("rebased_from"), forms)


def check_stage(entry: PatchEntry, project: str, stages: Sequence[str]) -> None:
    if entry.stage not in stages:
        raise BadInput(
            f"{project} has no stage {entry.stage!r}, which patch {entry.name} asks for",
            f"Use one of {', '.join(stages)}, or add it under `stages` in {MAP_FILE}.",
        )


def with_series(path: str, data: bytes, series: Series) -> bytes:
    """Returns the series file `data`, which may be empty, changed to say `series`."""

    def read(document: YamlFile) -> Data:
        return _series_data(read_series(document, series.project, series.version))

    return rewrite(path, data, _series_data(series), read)


def _full_id(text: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}", text):
        raise BadInput(
            f"{text[:80]!r} is no full commit id", "`git rev-parse REF^{commit}` prints the full id."
        )
    return text.lower()


def _any_id(text: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{4,64}", text):
        raise BadInput(f"{text[:80]!r} is no commit id", "Give the id's hex digits, seven or more at best.")
    return text.lower()


def read_base(fields: Fields) -> Base:
    commit = fields.only(BASE_KEYS).required("commit", _full_id)
    ref = fields.text("ref", names.check_ref) or commit
    return Base(ref, commit, fields.flag("moved"), fields.text("sha256", _sha256))


def _sha256(text: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{64}", text):
        raise BadInput(f"{text[:80]!r} is no SHA-256 digest", "`sha256sum ARCHIVE` prints it.")
    return text.lower()


def _read_entry(fields: Fields) -> PatchEntry:
    fields.only(PATCH_KEYS)
    if fields.has("file") == fields.has("source"):
        raise fields.error(
            "source", "a patch needs either `file` or `source`", "Give exactly one of the two."
        )
    file = fields.text("file", names.check_patch_file)
    name = PurePosixPath(file).stem if file else fields.required("name", names.check_patch_name)
    if fields.text("name") not in (None, name):
        problem = f"a patch with a `file` takes its name from it: {name!r}"
        raise fields.error("name", problem, "Delete `name`, or rename the file.")
    upstream = fields.mapping("upstream").only(UPSTREAM_KEYS)
    return PatchEntry(
        name=name,
        file=file,
        source=None if file else _read_source(fields.mapping("source")),
        arch=fields.names("arch", "arch"),
        os=fields.names("os", "OS"),
        stage=fields.text("stage") or BASE_STAGE,
        submodule=fields.text("submodule", names.check_optional_folder) or "",
        upstream=UpstreamPlan(
            upstream.text("pr", names.check_url),
            upstream.text("commit", _any_id),
            upstream.text("local_only"),
        ),
        not_upstream=fields.texts("not_upstream", _any_id),
        origin=fields.text("origin", _full_id),
        release_only=fields.text("release_only"),
        test=fields.command("test", "`test`") if fields.has("test") else (),
        enables=fields.text("enables"),
        places=tuple((fields.text("places") or "").split()),
        renamed_from=fields.text("renamed_from"),
    )


def _read_source(fields: Fields) -> PatchSource:
    fields.only(SOURCE_KEYS)
    return PatchSource(
        url=fields.required("url", names.check_url),
        commit=fields.required("commit", _full_id),
        path=fields.text("path", names.check_repo_path),
    )


def _read_dropped(fields: Fields) -> DroppedPatch:
    fields.only(DROPPED_KEYS)
    reason = fields.text("reason")
    landed_in_old_file = (reason or "").startswith(_OLD_WORDS_FOR_LANDED)
    return DroppedPatch(
        name=fields.required("name"),
        subject=fields.text("subject") or "",
        upstream_commit=fields.text("upstream_commit", _any_id),
        reason=reason,
        submodule=fields.text("submodule", names.check_optional_folder) or "",
        files=fields.texts("files"),
        origin=fields.text("origin", _full_id),
        renamed_from=fields.text("renamed_from"),
        landed=fields.flag("landed") or landed_in_old_file,
    )


def _series_data(series: Series) -> Data:
    return {
        "format": FORMAT,
        "base": Inline(present(**asdict(series.base))),
        **present(rebased_from=series.rebased_from, source_forms=" ".join(series.source_forms)),
        "patches": [_entry_data(entry) for entry in series.patches],
        **present(dropped=[_dropped_data(patch) for patch in series.dropped]),
    }


def _entry_data(entry: PatchEntry) -> Data:
    upstream = entry.upstream
    name_is_stem = entry.file and PurePosixPath(entry.file).stem == entry.name
    return present(
        file=entry.file,
        name=None if name_is_stem else entry.name,
        source=entry.source and Inline(present(**asdict(entry.source))),
        arch=list(split_names(entry.arch, "arch")),
        os=list(split_names(entry.os, "OS")),
        stage=None if entry.stage == BASE_STAGE else entry.stage,
        submodule=entry.submodule and names.check_optional_folder(entry.submodule),
        upstream=Inline(
            present(
                pr=upstream.pr,
                commit=upstream.commit and _any_id(upstream.commit),
                local_only=upstream.local_only,
            )
        ),
        not_upstream=[_any_id(commit) for commit in entry.not_upstream],
        origin=entry.origin,
        release_only=entry.release_only,
        test=list(entry.test),
        enables=entry.enables,
        places=" ".join(entry.places),
        renamed_from=entry.renamed_from,
    )


def _dropped_data(patch: DroppedPatch) -> Data:
    commit = patch.upstream_commit and _any_id(patch.upstream_commit)
    return present(**asdict(patch) | {"upstream_commit": commit, "files": list(patch.files)})
