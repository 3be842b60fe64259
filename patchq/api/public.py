"""The public names of the package `patchq`. Every type that a result holds is one of them."""

from patchq.api.workspace import OpenWorkspace, open_workspace
from patchq.model.applying import ApplyResult
from patchq.model.bumping import BumpPull, BumpResult, ProjectFailure, PullOutcome
from patchq.model.commands import Command
from patchq.model.edits import (
    CheckedOut,
    Dropped,
    Edited,
    KeptBranch,
    KeyChange,
    KeysSet,
    Moved,
    Saved,
    Undone,
)
from patchq.model.errors import ActionNeeded, BadInput, ExternalFailure, PatchqError
from patchq.model.events import Events
from patchq.model.exports import Export, ExportResult
from patchq.model.imports import FuzzedHunk, Imported, MigratedQueue, Migration, QueueState
from patchq.model.listing import (
    CacheItem,
    CacheReport,
    DriftedPatch,
    DriftState,
    Lack,
    ListedProject,
    ListedSeries,
    Listing,
    ProjectDrift,
)
from patchq.model.mail import Message
from patchq.model.project import Format
from patchq.model.pulls import PullState, PullStatus
from patchq.model.rebasing import Action
from patchq.model.results import Done, Prerequisites, RebaseResult
from patchq.model.review import (
    CheckFinding,
    CheckResult,
    Excerpt,
    Level,
    Note,
    PatchChange,
    PatchReview,
    Review,
    SeriesName,
    SeriesReview,
)
from patchq.model.series import Base, PatchEntry, PatchSource, UpstreamPlan
from patchq.model.status import PatchStatus, SeriesStatus, ShowResult, StatusResult
from patchq.model.submission import Plan, PlannedCommit, Submission
from patchq.model.targets import EnabledProject, EnableResult, Gap, Place, PlaceAction
from patchq.model.testing import Mode, Need, PatchNeed, Run, RunOutcome, TestResult
from patchq.model.triage import Decision
from patchq.model.verdicts import (
    CommitInfo,
    Conflict,
    ConflictKind,
    HunkEvent,
    HunkEvidence,
    HunkState,
    Judgement,
    LaterCommit,
    Location,
    Loss,
    Resurfaced,
    Sequel,
    Settled,
    Suggestion,
    Verdict,
)

Error = PatchqError

__all__ = [
    "Action",
    "ActionNeeded",
    "ApplyResult",
    "BadInput",
    "Base",
    "BumpPull",
    "BumpResult",
    "CacheItem",
    "CacheReport",
    "CheckFinding",
    "CheckResult",
    "CheckedOut",
    "Command",
    "CommitInfo",
    "Conflict",
    "ConflictKind",
    "Decision",
    "Done",
    "DriftState",
    "DriftedPatch",
    "Dropped",
    "Edited",
    "EnableResult",
    "EnabledProject",
    "Error",
    "Events",
    "Excerpt",
    "Export",
    "ExportResult",
    "ExternalFailure",
    "Format",
    "FuzzedHunk",
    "Gap",
    "HunkEvent",
    "HunkEvidence",
    "HunkState",
    "Imported",
    "Judgement",
    "KeptBranch",
    "KeyChange",
    "KeysSet",
    "Lack",
    "LaterCommit",
    "Level",
    "ListedProject",
    "ListedSeries",
    "Listing",
    "Location",
    "Loss",
    "Message",
    "MigratedQueue",
    "Migration",
    "Mode",
    "Moved",
    "Need",
    "Note",
    "OpenWorkspace",
    "PatchChange",
    "PatchEntry",
    "PatchNeed",
    "PatchReview",
    "PatchSource",
    "PatchStatus",
    "Place",
    "PlaceAction",
    "Plan",
    "PlannedCommit",
    "Prerequisites",
    "ProjectDrift",
    "ProjectFailure",
    "PullOutcome",
    "PullState",
    "PullStatus",
    "QueueState",
    "RebaseResult",
    "Resurfaced",
    "Review",
    "Run",
    "RunOutcome",
    "Saved",
    "Sequel",
    "SeriesName",
    "SeriesReview",
    "SeriesStatus",
    "Settled",
    "ShowResult",
    "StatusResult",
    "Submission",
    "Suggestion",
    "TestResult",
    "Undone",
    "UpstreamPlan",
    "Verdict",
    "open_workspace",
]
