"""How one caller wants patchq to run. It is read at the entry, and passed down."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path


class ForgeSettings:
    """The user's own servers, and tokens by variable name.

    Not a dataclass, whose repr would show the tokens.
    """

    def __init__(
        self, enterprise_host: str = "", gitea_url: str = "", tokens: Mapping[str, str] | None = None
    ) -> None:
        self.enterprise_host, self.gitea_url, self.tokens = enterprise_host, gitea_url, tokens or {}


@dataclass(frozen=True)
class Settings:
    offline: bool = False
    run_stages: bool = False  # consent to run the commands in the workspace's files
    chosen_cache: Path | None = None
    timeout: float = 45.0  # seconds for which a remote may be silent
    owns_process: bool = False  # true on the command line, which may set libraries' global options
    forges: ForgeSettings = ForgeSettings()  # noqa: RUF009 (never changed)

    @property
    def cache_dir(self) -> Path:
        if self.chosen_cache:
            return self.chosen_cache
        import platformdirs

        return platformdirs.user_cache_path("patchq", appauthor=False)

    def allowing(self, *, offline: bool, run_stages: bool) -> "Settings":
        """Returns the settings with one command's `--offline` and `--run-stages` added."""
        return replace(self, offline=self.offline or offline, run_stages=self.run_stages or run_stages)
