"""`patchq pr`: opens or updates an upstream pull request."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from patchq.commands.pr.branch import DEFAULT_TEMPLATE, Branch, branch_name
from patchq.commands.pr.checks import Examiner, choose, load_up_to
from patchq.commands.pr.content import (
    forge_of,
    plan_commit,
    pull_on_record,
    pushed_messages,
    refuse_mismatch,
    title_and_body,
    updated_text,
    url_on_record,
    write_commits,
)
from patchq.context import Context
from patchq.forge.connect import connect
from patchq.forge.locate import GITHUB, ForgeLocation
from patchq.forge.tokens import how_to_set_token, token_for
from patchq.forge.values import Fork, Pull
from patchq.git.pushing import user_identity
from patchq.model.errors import ActionNeeded, BadInput
from patchq.model.project import Project
from patchq.model.pulls import PullState
from patchq.model.series import Series
from patchq.model.submission import Plan, Request, Submission
from patchq.series.writing import Rewrite, write
from patchq.upstream.session import Session
from patchq.workspace.names import check_branch

if TYPE_CHECKING:
    from patchq.forge.base import Forge

_NEEDS_YES = "Pass --yes to publish this without being asked."


def submit(context: Context, request: Request, show: Callable[[Plan], None]) -> Submission:
    """Opens or updates the PR. `show` is called with the plan before anything is published."""
    _check(request, offline=context.offline)
    project, series = context.series(request.project, request.version)
    done = context.run(lambda session: _Sender(context, session, project, series, request).send(show))
    if done.url:
        _record(context, done, done.url)
    return done


def _check(request: Request, *, offline: bool) -> None:
    if offline and not request.dry_run:
        raise BadInput("a PR can't be sent with --offline", "Leave it out, or add --dry-run.")
    if request.base is not None:
        check_branch(request.base)
    if request.title is not None and not request.title.strip():
        raise BadInput("--title is empty", "Give a title, or leave it out to use the patch's subject.")
    if request.overwrite is not None and not re.fullmatch("[0-9a-fA-F]{7,40}", request.overwrite):
        raise BadInput(
            f"{request.overwrite!r} is no commit id", "Give --overwrite the branch's present head."
        )


class _Sender:
    def __init__(
        self, context: Context, session: Session, project: Project, series: Series, request: Request
    ) -> None:
        self._events, self._settings, self._store = context.events, context.settings, session.store
        self._context, self._project, self._series, self._request = context, project, series, request
        self._named = choose(series, request)
        self._branch_for(None)  # a bad template should fail before any fetch
        loaded = load_up_to(context, session, series, self._named, dry_run=request.dry_run)
        self._provisional = loaded.stack.provisional
        self._examiner = Examiner(loaded, series, self._named, request)
        self._replayed = self._examiner.replay(request.base)
        self._identity = user_identity(context.workspace.root)
        self._location = forge_of(
            self._settings.forges, project, self._replayed.url, submodule=bool(self._named[0].submodule)
        )
        self._on_record = None if request.new else url_on_record(self._named)

    def send(self, show: Callable[[Plan], None]) -> Submission:
        request, location = self._request, self._location
        if request.dry_run:
            if location is None:
                self._events.warn(self._no_forge().message)
            return Submission(**vars(self._plan()))
        if location is None or token_for(self._settings.forges, location.api) is None:
            show(self._plan())
            error = self._no_forge()
            raise error if request.yes else BadInput(error.message, f"{error.hint} {_NEEDS_YES}")
        forge = connect(location, self._settings, self._events)
        user = forge.whoami()
        plan, pull = self._consult(forge, user)
        forge.check_token(path for commit in plan.patches for path in commit.files)
        known_fork = None if pull else forge.find_fork()
        if known_fork and (pull := self._unrecorded_pull(forge, known_fork, plan)):
            plan = replace(plan, updates=pull.url)
        show(plan)
        answer = request.yes or self._events.confirm("Publish this?")
        if answer is None:
            raise BadInput("nothing was published, as there is no terminal to ask on", _NEEDS_YES)
        if not answer:
            raise ActionNeeded("nothing was published", "Run the command again when it is ready.")
        fork = forge.ensure_fork()
        if pull is None and fork != known_fork:  # a renamed fork shows only now
            pull = self._unrecorded_pull(forge, fork, plan)
        return self._publish(forge, fork, user, plan, pull)

    def _no_forge(self) -> BadInput:
        if self._location:
            return BadInput(f"there is no token for {self._location.web}", how_to_set_token(self._location))
        hint = "Set GH_HOST or GITEA_URL to its server"
        if not self._named[0].submodule:
            hint += ", or give `forge: {kind, api, repo}` in upstream-map.yaml"
        return BadInput(f"patchq can't tell which forge serves {self._replayed.url}", f"{hint}.")

    def _branch_for(self, user: str | None) -> str:
        given, series = self._request.branch, self._series
        template = (self._project.forge.branch_template or DEFAULT_TEMPLATE) if given is None else given
        values = {"user": user, "name": self._named[0].name, "project": series.project}
        return branch_name(template, values | {"version": series.version})

    def _plan(self, user: str | None = None, pull: Pull | None = None) -> Plan:
        request, replayed, location = self._request, self._replayed, self._location
        names = [entry.name for entry in self._named]
        commits = tuple(
            plan_commit(self._store, outcome, names, self._identity, signoff=request.signoff)
            for outcome in replayed.outcomes
        )
        title, body = title_and_body([commit.message for commit in commits])
        title, body = request.title or title, body if request.body is None else request.body
        _refuse_long_text(title, body, location)
        branch = check_branch(pull.head_branch) if pull and request.branch is None else self._branch_for(user)
        _refuse_base_branch(branch, replayed.base, (self._project.moved_to or self._project).branch)
        return Plan(
            project=self._series.project,
            version=self._series.version,
            repository=f"{location.web}/{location.repo}" if location else replayed.url,
            base=replayed.base,
            tip=replayed.tip,
            patches=commits,
            branch=branch,
            fork=location.fork if location else None,
            title=title,
            body=body,
            draft=request.draft,
            updates=self._on_record,
            provisional=self._provisional,
        )

    def _consult(self, forge: "Forge", user: str) -> tuple[Plan, Pull | None]:
        """Completes the plan with what the forge knows, and changes nothing there."""
        default = forge.default_branch()
        pull = pull_on_record(forge, self._on_record, user) if self._on_record else None
        base = self._request.base or (pull.base_branch if pull else self._replayed.base or default)
        if base is None:
            raise BadInput(f"{forge.location.repo} names no default branch", "Give --base.")
        if base != self._replayed.base:
            same_tip = self._replayed.upstream.tip(check_branch(base)) == self._replayed.tip
            self._replayed = replace(self._replayed, base=base) if same_tip else self._examiner.replay(base)
        plan = self._plan(user, pull)
        _refuse_base_branch(plan.branch, default)
        if pull:
            refuse_mismatch(pull, plan, self._series, self._replayed.landed)
        return plan, pull

    def _unrecorded_pull(self, forge: "Forge", fork: Fork, plan: Plan) -> Pull | None:
        """Finds an open PR from this branch that series.yaml doesn't know, as after an interrupted run."""
        replayed = self._replayed
        if pull := forge.find_pull(fork.repo, plan.branch):
            refuse_mismatch(pull, plan, self._series, replayed.landed)
            branch = Branch(replayed.upstream, fork.push_url, plan)
            branch.refuse_other_patches(pull.url, replayed.landed, self._request.overwrite)
        return pull

    def _publish(self, forge: "Forge", fork: Fork, user: str, plan: Plan, pull: Pull | None) -> Submission:
        assert plan.base
        upstream = self._replayed.upstream
        branch = Branch(upstream, fork.push_url, plan)
        if upstream.is_local or upstream.url != forge.clone_url():
            branch.refuse_private_history(forge.clone_url())
        head = write_commits(self._store, plan, self._identity, user)
        pushing = branch.needs_push(head, self._request.overwrite)
        if pull:
            # This comes before the push, because the old commits show whether a person edited the text.
            self._update_text(forge, pull, plan, branch)
        if pushing:
            branch.keep_overwritten(self._context, self._request.overwrite)
            branch.push(head)
        created = False
        if pull is None:
            pull, created = forge.create_pull(
                fork, plan.branch, base=plan.base, title=plan.title, body=plan.body, draft=plan.draft
            )
        return Submission(
            **vars(replace(plan, fork=fork.repo)), url=pull.url, created=created, pushed=pushing, head=head
        )

    def _update_text(self, forge: "Forge", pull: Pull, plan: Plan, branch: Branch) -> None:
        pushed = pushed_messages(self._store, branch.head, plan.branch)
        title, body = updated_text(pull, plan, self._request, pushed)
        if (title, body) != (pull.title, pull.body):
            forge.update_pull(pull, title=title, body=body)
            self._events.note("updated the PR's text")
        if title != plan.title or body.split() != plan.body.split():
            self._events.note(
                "the PR keeps the title or body that a person gave it; --reset-text replaces it"
            )
        if plan.draft and pull.state is not PullState.DRAFT:
            self._events.note("--draft is for a new PR, so this one stays ready for review")


def _refuse_long_text(title: str, body: str, location: ForgeLocation | None) -> None:
    """Refuses a title or body that is too long for GitHub, which would itself refuse only after the push."""
    if location is None or location.kind != GITHUB:
        return
    limits = (("title", title, 256, "--title"), ("body", body, 65_536, "--body-file"))
    for part, text, most, option in limits:
        if len(text) > most:
            raise BadInput(
                f"the PR's {part} has {len(text):,} characters, and GitHub takes {most:,}",
                f"Give a shorter one with {option}.",
            )


def _refuse_base_branch(branch: str, *bases: str | None) -> None:
    if branch.lower() in (base.lower() for base in bases if base):
        raise BadInput(
            f"{branch} is where upstream's work lands, and patchq never pushes to a branch of that name",
            "Give another --branch or `forge.branch_template`.",
        )


def _record(context: Context, plan: Plan, url: str) -> None:
    """Records the PR in series.yaml.

    The series is read again, as it wasn't locked during the slow requests.
    """
    sent = {commit.name: commit for commit in plan.patches}
    with context.workspace.lock():
        series = context.workspace.series(plan.project, plan.version)
        entries = tuple(
            replace(entry, upstream=replace(entry.upstream, pr=url))
            # A dependency with a PR of its own keeps that one.
            if entry.name in sent and not (sent[entry.name].dependency and entry.upstream.pr)
            else entry
            for entry in series.patches
        )
        if entries != series.patches:
            write(context, f"record {url} in {series.label}", Rewrite(replace(series, patches=entries)))
