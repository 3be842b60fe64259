"""Creates the client for a forge.

The HTTP libraries load on the first call, because they are slow to import.
"""

from typing import TYPE_CHECKING

from patchq.forge.locate import GITHUB, ForgeLocation
from patchq.forge.tokens import push_credentials, token_for
from patchq.forge.values import Timeouts
from patchq.git.pushing import Remote
from patchq.git.store import Store
from patchq.model.events import Events
from patchq.model.settings import Settings

if TYPE_CHECKING:
    from patchq.forge.base import Forge


def connect(
    location: ForgeLocation, settings: Settings, events: Events, timeouts: Timeouts | None = None
) -> "Forge":
    """Sends nothing yet. Replies are kept in the folder `forge` of patchq's cache."""
    from patchq.forge.client import Client, EtagCache

    timeouts = timeouts or Timeouts()
    token, cache = token_for(settings.forges, location.api), EtagCache(settings.cache_dir / "forge")
    if location.kind == GITHUB:
        from patchq.forge import github

        client = Client(github.new_session(), location, token, cache, events, timeouts)
        return github.GitHub(location, client, events, timeouts)

    from patchq.forge import gitea

    client = Client(gitea.new_session(), location, token, cache, events, timeouts)
    return gitea.Gitea(location, client, events, timeouts)


def remote_at(store: Store, settings: Settings, url: str) -> Remote:
    if credentials := push_credentials(settings.forges, url):
        return Remote(store, url, settings.timeout, dict(credentials.git_config()), credentials.redact)
    return Remote(store, url, settings.timeout)
