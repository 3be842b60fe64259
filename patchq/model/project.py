"""What upstream-map.yaml says."""

from collections.abc import Mapping
from dataclasses import dataclass, field

BASE_STAGE = "base"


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
