"""Reads patchq's settings from the environment."""

import os
from collections.abc import Mapping

from patchq.api.options import as_path
from patchq.model.errors import BadInput
from patchq.model.settings import ForgeSettings, Settings

_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITEA_TOKEN")


def read_settings(environ: Mapping[str, str] | None = None) -> Settings:
    environ = os.environ if environ is None else environ
    cache, timeout = environ.get("PATCHQ_CACHE_DIR"), environ.get("PATCHQ_TIMEOUT")
    try:
        seconds = float(timeout) if timeout else Settings.timeout
    except ValueError:
        raise BadInput(f"PATCHQ_TIMEOUT is '{timeout}'", "Set it to a number of seconds.") from None
    return Settings(
        run_stages=environ.get("PATCHQ_RUN_STAGES") == "1",
        chosen_cache=as_path(cache).absolute() if cache else None,
        timeout=seconds,
    )


def read_forge_settings() -> ForgeSettings:
    """Each command reads these again, because a long-running script may have renewed its token."""
    tokens = {name: os.environ[name] for name in _TOKENS if name in os.environ}
    return ForgeSettings(os.environ.get("GH_HOST", ""), os.environ.get("GITEA_URL", ""), tokens)
