"""The settings in upstream-map.yaml."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from fnmatch import fnmatchcase

from patchq.model.regex import regex

BASE_STAGE = "base"
PIN_FIELD = regex(r"(?<!\$)\{(version|commit|sha256|major|minor|patch)\}")  # `${version}` is a script's own
# The notes that `ignore_notes` can turn off. The note that a patch may be lost can't be turned off.
IGNORABLE_NOTES = ("arch", "base", "description", "landed", "plan", "selection", "submodule", "watch")


class Format(StrEnum):
    AM = "am"
    PLAIN = "plain"
    STAGED = "staged"
    QUILT = "quilt"
    BRANCH = "branch"
    IN_PLACE = "in-place"


@dataclass(frozen=True)
class ForgeConfig:
    """Overrides for what is otherwise derived from the project's URL."""

    kind: str | None = None
    api: str | None = None
    repo: str | None = None
    fork: str | None = None
    branch_template: str | None = None


@dataclass(frozen=True)
class MovedTo:
    """The monorepo folder where a project's work now lands."""

    url: str
    branch: str | None = None
    subdir: str = ""


@dataclass(frozen=True)
class ExportConfig:
    """Where a bare `export` writes a project."""

    out: str  # from the workspace's folder; it may hold `{version}`
    format: str | None = None
    index: bool = False

    def folder_of(self, project: str) -> str:
        """Returns the folder that gets a project's files. It may hold `{version}`."""
        return self.out if self.format == Format.IN_PLACE else f"{self.out}/{project}"


@dataclass(frozen=True)
class RuledOut:
    """Places that name a sibling, and that a person doesn't want the new target in."""

    path: str  # a file, a folder or a glob, as in `watch`
    arch: str | None = None  # None: every new target
    text: str | None = None  # only the lines that hold this

    def matches(self, path: str, line: str | None = None) -> bool:
        return _fits(path, self.path) and (self.text is None or self.text in (line or ""))


@dataclass(frozen=True)
class Pin:
    """One entry of a `recipe`: a place where the build names the base. Paths start at the workspace."""

    file: str = ""
    text: str = ""  # the place in `file`, with fields such as `{version}`
    gitlink: str = ""  # a submodule, in place of the other two


@dataclass(frozen=True)
class Project:
    name: str
    url: str  # empty for a project that has only an `archive`
    branch: str | None = None  # None: the branch that upstream's HEAD names
    default: str | None = None
    stages: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    submodules: tuple[str, ...] = ()  # shown to generators even when they have no patches
    watch: tuple[str, ...] = ()
    pin: str | None = None  # gitlink:REPO:PATH
    forge: ForgeConfig = ForgeConfig()
    moved_to: MovedTo | None = None
    archive: str | None = None  # a URL or a path, with `{version}`
    export: ExportConfig | None = None
    test: tuple[str, ...] = ()  # a program and its arguments
    ignore_notes: tuple[str, ...] = ()  # the kinds of note that `check` doesn't report
    track: tuple[str, ...] = ()  # globs for the tags among which `latest` chooses; `!GLOB` excludes
    strict: bool = False  # a patch that upstream developed further is a question, and not a notice
    group: str | None = None  # the projects of one group are released together
    recipe: tuple[Pin, ...] = ()
    ruled_out: tuple[RuledOut, ...] = ()
    strip: int | None = None  # the top folders to remove from an archive; None: one, if all is in it

    @property
    def address(self) -> str:
        return self.url or self.archive or ""

    @property
    def stage_order(self) -> tuple[str, ...]:
        return (BASE_STAGE, *self.stages)


@dataclass(frozen=True)
class UpstreamMap:
    projects: Mapping[str, Project] = field(default_factory=dict)
    families: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    ignore_notes: tuple[str, ...] = ()  # for every project
    like: Mapping[str, str] = field(default_factory=dict)  # each new GPU target's sibling


def is_watched(path: str, projects: Sequence[Project]) -> bool:
    subdirs = {"", *(f"{project.moved_to.subdir}/" for project in projects if project.moved_to)}
    patterns = {pattern for project in projects for pattern in project.watch}
    return any(_fits(path.removeprefix(subdir), one) for subdir in subdirs for one in patterns)


def _fits(path: str, pattern: str) -> bool:
    """Matches a `watch` pattern.

    A folder matches all files in it, and a pattern with no `/` matches at any depth.
    """
    anywhere = "/" not in pattern.rstrip("/")
    pattern = pattern.removeprefix("./").strip("/")
    forms = {pattern, pattern.replace("**/", ""), *([f"*/{pattern}"] if anywhere else [])}
    return any(fnmatchcase(path, form) or fnmatchcase(path, f"{form}/*") for form in forms)
