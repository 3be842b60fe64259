"""A patch-stack manager for upstream porting. Only the names in `__all__` are public."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"
__all__ = [
    "ActionNeeded",
    "BadInput",
    "BumpResult",
    "CacheReport",
    "CheckResult",
    "Done",
    "Error",
    "Events",
    "ExportResult",
    "ExternalFailure",
    "Imported",
    "Judgement",
    "Listing",
    "Migration",
    "OpenWorkspace",
    "Plan",
    "RebaseResult",
    "Review",
    "ShowResult",
    "StatusResult",
    "Submission",
    "TestResult",
    "Verdict",
    "open_workspace",
]

if TYPE_CHECKING:
    from patchq.api.public import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """Loads the API at first use, since every `import patchq.x` runs this file."""
        if name not in __all__:
            raise AttributeError(f"module 'patchq' has no attribute '{name}'")
        return getattr(import_module("patchq.api.public"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
