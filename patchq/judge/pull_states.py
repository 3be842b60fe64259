"""Adds each pull request's state to a status. The forge informs, and git's content decides."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from patchq.context import Context
from patchq.forge.connect import connect
from patchq.forge.locate import ForgeLocation, locate_project, locate_pull, parse_pull_url, same_pull
from patchq.forge.tokens import how_to_set_token, token_for
from patchq.forge.values import Refused, Timeouts
from patchq.model.errors import BadInput, PatchqError
from patchq.model.pulls import PullState, PullStatus
from patchq.model.status import PatchStatus, StatusResult
from patchq.model.verdicts import Judgement, Verdict

# The verdicts are ready, and shouldn't wait long for a forge.
_TIMEOUTS = Timeouts(reply=15, retry_pauses=(0.5, 1), rate_limit=10)

_Places = dict[str, tuple[ForgeLocation, int]]  # for each PR's URL, its forge and number


def with_pull_states(context: Context, result: StatusResult) -> StatusResult:
    """Never fails: a PR that can't be read has the state that git alone proves, or none."""
    found: dict[str, PullStatus] = {}
    if not context.offline:
        for places in _by_server(context, result):
            found |= _ask(context, places)
    return replace(
        result,
        series=tuple(
            replace(series, patches=tuple(_decided(patch, found) for patch in series.patches))
            for series in result.series
        ),
    )


def _by_server(context: Context, result: StatusResult) -> list[_Places]:
    forges = context.settings.forges
    servers: dict[str, _Places] = defaultdict(dict)
    for series in result.series:
        for url in (patch.pr.url for patch in series.patches if patch.pr):
            try:
                address = parse_pull_url(url)
                if address is None:
                    raise BadInput("it is no GitHub or Gitea pull request")
                project = context.workspace.project(series.project)
                own = locate_project(forges, project)
            except BadInput as error:
                context.events.warn(f"the state of {url} is from git alone: {error.message}")
                continue
            # `forge.api` may be on another host than the web pages that it links to.
            at_home = own and project.forge.api and own.repo.lower() == address.repo.lower()
            location = own if own and at_home else locate_pull(forges, address, own)
            servers[location.api][url] = location, address.number
    return list(servers.values())


def _ask(context: Context, places: _Places) -> dict[str, PullStatus]:
    """Reads the PRs of one server, with one warning for all that goes wrong."""
    server = next(iter(places.values()))[0]
    forge_at = cache(lambda location: connect(location, context.settings, context.events, _TIMEOUTS))
    found: dict[str, PullStatus] = {}
    failure: PatchqError | None = None
    try:
        if token_for(context.settings.forges, server.api) is None:
            raise BadInput("there is no token", how_to_set_token(server))
        for url, (location, number) in places.items():
            forge = forge_at(location)
            try:
                pull = forge.read_pull(number)
                if not (same_pull(url, pull.url) or same_pull(url, location.pull_url(number))):
                    raise Refused(404, f"{url} isn't on {location.api}", "Check the link and `forge.api`.")
                found[url] = replace(forge.pull_status(pull), url=url)
            except Refused as error:
                if error.status == 401:
                    raise
                failure = failure or error  # the next PR may be readable
    except PatchqError as error:
        failure = error
    if failure:
        context.events.warn(
            f"the state of {len(places) - len(found)} PR(s) on {server.web} is from git alone: "
            f"{failure.message}. {failure.hint}"
        )
    return found


def _decided(patch: PatchStatus, found: Mapping[str, PullStatus]) -> PatchStatus:
    if patch.pr is None:
        return patch
    pull = found.get(patch.pr.url, patch.pr)
    state = _proven_state(patch) or pull.state
    if state is PullState.MERGED:
        pull = replace(pull, review=None, checks=None)
    return replace(patch, pr=replace(pull, state=state))


def _proven_state(judgement: Judgement) -> PullState | None:
    if judgement.verdict is Verdict.UPSTREAMED:
        return PullState.MERGED
    # A likely landing names a back-out only when that took a small part.
    if judgement.reverted_by and judgement.verdict is not Verdict.LIKELY_UPSTREAMED:
        return PullState.REVERTED
    return None
