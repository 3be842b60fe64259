"""A patch-stack manager for upstream porting. The public names are listed in `api/public.py`."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from patchq.api.public import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """Loads the API at first use. Every `import patchq.x` runs this file, so it must be quick."""
        public = import_module("patchq.api.public")
        if name != "__all__" and name not in public.__all__:
            raise AttributeError(f"module 'patchq' has no attribute '{name}'")
        return getattr(public, name)

    def __dir__() -> list[str]:
        return [*import_module("patchq.api.public").__all__, "__version__"]
