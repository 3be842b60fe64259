"""What `patchq.__all__` names."""

from patchq.api.workspace import OpenWorkspace, open_workspace
from patchq.model.errors import ActionNeeded, BadInput, ExternalFailure, PatchqError
from patchq.model.events import Events
from patchq.model.exports import ExportResult
from patchq.model.imports import Imported, Migration
from patchq.model.results import CacheReport, Done, Listing, RebaseResult, ShowResult, StatusResult
from patchq.model.review import CheckResult, Review
from patchq.model.submission import Submission
from patchq.model.verdicts import Judgement, Verdict

Error = PatchqError
