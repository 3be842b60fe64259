"""What `patchq.__all__` names. `X as X` tells type checkers that a name is passed on."""

from patchq.api.workspace import OpenWorkspace as OpenWorkspace
from patchq.api.workspace import open_workspace as open_workspace
from patchq.model.bumping import BumpResult as BumpResult
from patchq.model.errors import ActionNeeded as ActionNeeded
from patchq.model.errors import BadInput as BadInput
from patchq.model.errors import ExternalFailure as ExternalFailure
from patchq.model.errors import PatchqError
from patchq.model.events import Events as Events
from patchq.model.exports import ExportResult as ExportResult
from patchq.model.imports import Imported as Imported
from patchq.model.imports import Migration as Migration
from patchq.model.listing import CacheReport as CacheReport
from patchq.model.listing import Listing as Listing
from patchq.model.results import Done as Done
from patchq.model.results import RebaseResult as RebaseResult
from patchq.model.review import CheckResult as CheckResult
from patchq.model.review import Review as Review
from patchq.model.status import ShowResult as ShowResult
from patchq.model.status import StatusResult as StatusResult
from patchq.model.submission import Plan as Plan
from patchq.model.submission import Submission as Submission
from patchq.model.testing import TestResult as TestResult
from patchq.model.verdicts import Judgement as Judgement
from patchq.model.verdicts import Verdict as Verdict

Error = PatchqError
