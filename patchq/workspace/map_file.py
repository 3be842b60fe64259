"""Reads and writes upstream-map.yaml, and reads upstream-map.local.yaml."""

import re
from collections.abc import Mapping
from dataclasses import asdict, replace
from itertools import product

from patchq.model.errors import BadInput
from patchq.model.project import (
    IGNORABLE_NOTES,
    PIN_FIELD,
    ExportConfig,
    ForgeConfig,
    Format,
    MovedTo,
    Pin,
    Project,
    RuledOut,
    UpstreamMap,
)
from patchq.workspace import names
from patchq.workspace.layout import FORMAT, MAP_FILE, SERIES_FOLDER, STATE_FOLDER
from patchq.workspace.render import Data, Inline, present
from patchq.workspace.splice import rewrite
from patchq.workspace.yaml_file import Check, Fields, YamlFile, parse

MAP_KEYS = ("format", "families", "projects", "like", "ignore_notes")
PROJECT_KEYS = (
    "url",
    "branch",
    "default",
    "stages",
    "submodules",
    "watch",
    "pin",
    "track",
    "recipe",
    "group",
    "strict",
    "forge",
    "moved_to",
    "archive",
    "strip",
    "export",
    "test",
    "ruled_out",
    "ignore_notes",
)
FORGE_KEYS = ("kind", "api", "repo", "fork", "branch_template")
MOVED_TO_KEYS = ("url", "branch", "subdir")
EXPORT_KEYS = ("out", "format", "index")
RULED_OUT_KEYS = ("path", "arch", "text")
RECIPE_KEYS = ("file", "text", "gitlink")
LOCAL_KEYS = ("format", "clones")

NEW_MAP = f"""\
# The upstream projects that this workspace patches. Edit this file freely: patchq keeps comments.
# `patchq add NAME --url URL` adds a project. A fuller one looks like this:
#
#   pytorch:
#     url: https://github.com/pytorch/pytorch.git   # or the path of a local clone
#     branch: main                  # where upstream work lands
#     default: v2.7.0               # the version to use when none is given
#     watch: [requirements.txt]     # changes here are flagged in review
format: {FORMAT}
projects: {{}}
""".encode()


def read_map(document: YamlFile) -> UpstreamMap:
    top = Fields.of_file(document, MAP_KEYS)
    projects, families = top.mapping("projects"), top.mapping("families")
    return UpstreamMap(
        projects={
            name: _read_project(name, projects.mapping(name, f"project {name}"))
            for name in _distinct_keys(projects, names.check_project_name)
        },
        families={name: _read_family(name, families) for name in _distinct_keys(families, str)},
        ignore_notes=top.texts("ignore_notes", _check_note_kind),
        like=_read_like(top.mapping("like")),
    )


def read_clones(document: YamlFile) -> dict[str, str]:
    clones = Fields.of_file(document, LOCAL_KEYS).mapping("clones")
    return {url: path for url in clones if (path := clones.text(url, names.check_url))}


def with_project(data: bytes, *projects: Project, updating: bool = False) -> bytes:
    """Returns the map file `data` with projects added.

    With `updating`, one may replace a project of its name.
    """
    upstream_map = read_map(parse(MAP_FILE, data))
    for name, project in product(upstream_map.projects, projects):
        if name.casefold() == project.name.casefold() and not (updating and name == project.name):
            raise BadInput(
                f"there is a project {name} already", f"Edit it in {MAP_FILE}, or use another name."
            )
    wanted = replace(upstream_map, projects={**upstream_map.projects, **{one.name: one for one in projects}})
    return rewrite(MAP_FILE, data, _map_data(wanted), lambda document: _map_data(read_map(document)))


def with_like(data: bytes, like: Mapping[str, str]) -> bytes:
    """Returns the map file `data` with these targets added to `like`."""
    upstream_map = read_map(parse(MAP_FILE, data))
    wanted = replace(upstream_map, like={**upstream_map.like, **like})
    return rewrite(MAP_FILE, data, _map_data(wanted), lambda document: _map_data(read_map(document)))


def _read_like(fields: Fields) -> dict[str, str]:
    like = {arch.lower(): fields.required(arch).lower() for arch in _distinct_keys(fields, str)}
    if like:
        from patchq.model.spelling import Target

        for arch in fields:
            with fields.at(arch):
                Target.named(arch).check_sibling(like[arch.lower()])
    return like


def _read_ruled_out(fields: Fields) -> RuledOut:
    fields.only(RULED_OUT_KEYS)
    return RuledOut(fields.required("path"), fields.text("arch"), fields.text("text"))


def _distinct_keys(fields: Fields, check: Check) -> list[str]:
    seen: dict[str, str] = {}
    for name in fields:
        with fields.at(name):
            check(name)
        if (other := seen.setdefault(name.casefold(), name)) != name:
            raise fields.error(name, f"{name!r} and {other!r} differ only in case", "Rename one of them.")
    return list(seen.values())


def _read_family(name: str, families: Fields) -> tuple[str, ...]:
    members = families.names(name, "arch")
    if not members:  # it would keep its patches out of every build
        raise families.error(name, f"family {name!r} has no members", "List its arches, or delete it.")
    return members


def _read_project(name: str, fields: Fields) -> Project:
    fields.only(PROJECT_KEYS)
    stages, forge = fields.mapping("stages"), fields.mapping("forge").only(FORGE_KEYS)
    return Project(
        name=name,
        url=fields.required("url", names.check_url) if fields.has("url") or not fields.has("archive") else "",
        branch=fields.text("branch", names.check_ref),
        default=fields.text("default", names.version_name),
        stages={
            stage: stages.command(stage, f"stage {stage}", "python, tools/generate.py")
            for stage in _distinct_keys(stages, names.check_stage_name)
        },
        submodules=fields.texts("submodules", names.check_repo_path),
        watch=fields.texts("watch"),
        pin=fields.text("pin", _check_pin),
        track=fields.texts("track", _check_glob),
        group=fields.text("group"),
        recipe=tuple(map(_read_pin, fields.mappings("recipe", "an entry of `recipe`", "file"))),
        strict=fields.flag("strict"),
        forge=ForgeConfig(
            kind=forge.text("kind"),
            api=forge.text("api", names.check_url),
            repo=forge.text("repo"),
            fork=forge.text("fork"),
            branch_template=forge.text("branch_template"),
        ),
        moved_to=_read_moved_to(fields.mapping("moved_to")) if fields.has("moved_to") else None,
        archive=fields.text("archive", check_archive),
        strip=int(fields.required("strip", _check_count)) if fields.has("strip") else None,
        export=_read_export(fields) if fields.has("export") else None,
        test=fields.command("test", "`test`") if fields.has("test") else (),
        ignore_notes=fields.texts("ignore_notes", _check_note_kind),
        ruled_out=tuple(
            map(_read_ruled_out, fields.mappings("ruled_out", "a place that is ruled out", "path"))
        ),
    )


def _read_pin(fields: Fields) -> Pin:
    fields.only(RECIPE_KEYS)
    if fields.has("gitlink"):
        return Pin(gitlink=fields.only(["gitlink"]).required("gitlink", _check_pinned_path))
    return Pin(fields.required("file", _check_pinned_path), fields.required("text", _check_pinned_text))


def _check_pinned_path(path: str) -> str:
    path = names.check_build_path(path)
    parts = path.lower().split("/")
    if ":" in path or parts[0] == SERIES_FOLDER or parts[-1] == MAP_FILE or STATE_FOLDER in parts:
        raise BadInput(f"{path!r} is no file of the build", "Give the path of one, from the workspace.")
    return path


def _check_pinned_text(text: str) -> str:
    if not PIN_FIELD.search(text):
        raise BadInput(
            f"{text!r} has no `{{version}}`, `{{commit}}` or `{{sha256}}` in it",
            'Write it like `text: "LIB_VERSION = {version}"`.',
        )
    return text


def _check_glob(glob: str) -> str:
    if not glob.strip("!"):  # YAML takes a bare `!GLOB` for a type, and leaves no text
        raise BadInput("`track` has an empty glob", 'Put quotes around one that starts with `!`: "!*-rc*".')
    return glob


def _check_note_kind(kind: str) -> str:
    if kind not in IGNORABLE_NOTES:
        raise BadInput(
            f"{kind!r} is no kind of note that can be turned off",
            f"Give any of: {', '.join(IGNORABLE_NOTES)}.",
        )
    return kind


def _read_moved_to(fields: Fields) -> MovedTo:
    fields.only(MOVED_TO_KEYS)
    return MovedTo(
        url=fields.required("url", names.check_url),
        branch=fields.text("branch", names.check_ref),
        subdir=fields.text("subdir", names.check_optional_folder) or "",
    )


def _read_export(project: Fields) -> ExportConfig:
    fields = project.mapping("export").only(EXPORT_KEYS)
    return ExportConfig(
        fields.required("out", _check_out), fields.text("format", _check_format), fields.flag("index")
    )


def _check_out(out: str) -> str:
    if not out.isprintable() or re.search(r"[{}]", out.replace("{version}", "")):
        raise BadInput(f"{out!r} is no folder to export to", "Give a path. Only `{version}` is filled in.")
    return out


def _check_format(name: str) -> str:
    if name not in (known := [one.value for one in Format]):
        raise BadInput(f"{name!r} is no export format", f"Give one of: {', '.join(known)}.")
    return name


def check_archive(template: str) -> str:
    names.check_url(template)
    if "{version}" not in template:
        raise BadInput(
            f"the archive {template} has no `{{version}}` in it",
            "Write it like `https://HOST/lib-{version}.tar.gz`.",
        )
    if not names.is_path(template) and not template.lower().startswith(("http://", "https://", "file://")):
        raise BadInput(f"can't download from {template}", "Give an http, https or file URL, or a path.")
    return template


def _check_count(text: str) -> str:
    if not re.fullmatch(r"[0-9]{1,2}", text):
        raise BadInput(f"{text!r} is no number of folders", "Give a whole number, such as 0 or 2.")
    return text


def _check_pin(pin: str) -> str:
    if not re.fullmatch(r"gitlink:.+:[^:]+", pin):
        raise BadInput(f"{pin!r} is no pin", "Write it as `gitlink:REPO:PATH`.")
    return pin


def _map_data(upstream_map: UpstreamMap) -> Data:
    return present(
        format=FORMAT,
        families={name: list(members) for name, members in upstream_map.families.items()},
        like=dict(upstream_map.like),
        ignore_notes=list(upstream_map.ignore_notes),
        projects={name: _project_data(project) for name, project in upstream_map.projects.items()},
    )


def _project_data(project: Project) -> Data:
    data = present(
        url=project.url and names.check_url(project.url),
        archive=project.archive,
        branch=project.branch,
        default=project.default and names.version_name(project.default),
        stages={stage: list(command) for stage, command in project.stages.items()},
        submodules=list(project.submodules),
        watch=list(project.watch),
        pin=project.pin,
        track=project.track[0] if len(project.track) == 1 else list(project.track),
        group=project.group,
        recipe=[present(**asdict(pin)) for pin in project.recipe],
        strict=project.strict or None,
        forge=Inline(present(**asdict(project.forge))),
        moved_to=project.moved_to and Inline(present(**asdict(project.moved_to))),
        export=project.export and Inline(present(**asdict(project.export))),
        test=list(project.test),
        ignore_notes=list(project.ignore_notes),
        ruled_out=[present(**asdict(one)) for one in project.ruled_out],
    )
    if project.strip is not None:  # 0 is a value too
        data["strip"] = project.strip
    return data
