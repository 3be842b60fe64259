"""What the user asks of a rebase: where it goes, and the answers to its stops."""

from dataclasses import dataclass, replace
from enum import StrEnum

from patchq.model.errors import BadInput
from patchq.model.triage import DecisionRow


class Action(StrEnum):
    """The commands that can stop for a person."""

    REBASE = "rebase"
    PICK = "pick"
    COPY = "copy"


class Side(StrEnum):
    UPSTREAM = "upstream"
    PATCH = "patch"


@dataclass(frozen=True)
class Destination:
    """The ref that a series moves onto, and the version that it becomes."""

    ref: str
    new_name: str | None = None  # None: the version is named after the ref
    in_place: bool = False
    moved: bool = False  # the ref is in the project's `moved_to` repository
    force: bool = False  # another version of that name may be replaced

    def __post_init__(self) -> None:
        if self.new_name and self.in_place:
            raise BadInput("--as and --in-place exclude each other", "Give one of them.")


@dataclass(frozen=True)
class ResolveCommand:
    """The user's own command for conflicts, as typed for a shell."""

    text: str
    timeout: float  # in seconds, for each conflict


@dataclass(frozen=True)
class Answers:
    """What one command says about a job's stops."""

    resolved: bool = False  # --continue: the user has finished editing
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    accept_likely: bool = False
    reason: str | None = None  # for the record of what `drop` and `accept_likely` leave out
    table: tuple[DecisionRow, ...] | None = None
    accept_suggestions: bool = False
    accept: tuple[str, ...] = ()  # single suggestions by id, or all of a patch's by its name
    mergetool: bool = False
    take: Side | None = None  # the side that wins in each file not yet edited
    only: tuple[str, ...] = ()  # globs that limit `take` to some files
    open_paths: tuple[str, ...] = ()  # other files to bring into the work folder
    resolve_with: ResolveCommand | None = None

    def __post_init__(self) -> None:
        if self.reason and not (self.drop or self.accept_likely):
            raise BadInput("--reason says why patches are dropped", "Add --drop or --accept-likely.")
        if self.only and not self.take:
            raise BadInput("--only limits --take to some files", "Add --take upstream or --take patch.")
        if self.open_paths and self.asks_to_resolve:
            raise BadInput(
                "--open stays at the stopped patch, and --continue, --take and --mergetool go on from it",
                "Use --open first, edit the files, and then go on.",
            )

    def __bool__(self) -> bool:
        return self != Answers()

    @property
    def decides_something(self) -> bool:
        """False if it only asks for suggestions."""
        return bool(replace(self, resolve_with=None))

    @property
    def asks_to_resolve(self) -> bool:
        return bool(self.resolved or self.take or self.mergetool)

    @property
    def accepts_suggestions(self) -> bool:
        return bool(self.accept or self.accept_suggestions)

    @property
    def are_about_the_work_folder(self) -> bool:
        return self.asks_to_resolve or bool(self.open_paths)
