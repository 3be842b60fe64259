"""Reviews what became of each patch between two forms of a series."""

from collections.abc import Iterator
from dataclasses import replace

from patchq.context import Context
from patchq.forge.locate import commit_url, compare_url
from patchq.git.process import GitFailed
from patchq.judge.judging import replay_on
from patchq.judge.losses import find_losses
from patchq.judge.outcome import Outcome
from patchq.model.errors import PatchqError
from patchq.model.project import Project
from patchq.model.review import Excerpt, Note, PatchChange, PatchReview
from patchq.model.series import DroppedPatch, PatchEntry
from patchq.model.settings import ForgeSettings
from patchq.model.targets import Gap
from patchq.model.verdicts import Loss, Verdict
from patchq.review.source import compare_source, successors
from patchq.review.texts import (
    diff_from_texts,
    key_changes,
    message_excerpts,
    patch_notes,
    reach_notes,
    readable,
)
from patchq.series.loading import Loaded
from patchq.series.matching import diff_essence, likely_successor, match, out_of_order, survives
from patchq.series.sides import ReviewSide, may_generate, mislabelled_base, stack_side
from patchq.series.stack import AppliedPatch, Patch
from patchq.upstream.session import Session


class SeriesComparison:
    """Compares two forms of a series by their patches' text, and also by their trees after `consult`."""

    def __init__(
        self, old: ReviewSide | None, new: ReviewSide | None, projects: list[Project], forges: ForgeSettings
    ) -> None:
        self.old, self.new, self._projects, self._forges = old, new, projects, forges
        self.warnings: list[str] = []
        self.gaps: tuple[Gap, ...] = ()
        self._loaded: Loaded | None = None
        self._old_applied: dict[str, AppliedPatch] = {}
        self._new_applied: dict[str, AppliedPatch] = {}
        self._outcomes: dict[str, Outcome] = {}
        self._urls: dict[str, str] = {}
        self._rebased = bool(old and new and old.series.base.commit != new.series.base.commit)

    def consult(self, context: Context, session: Session) -> None:
        """Applies both forms to upstream's source.

        If upstream can't be reached, it adds a warning instead.
        """
        try:
            self._stack(context, session)
        except GitFailed:
            raise  # a damaged cache is rebuilt by the caller
        except PatchqError as error:
            self.warn_text_only(error)

    def warn_text_only(self, error: PatchqError) -> None:
        self.warnings.append(f"This review is from the patches' text alone: {error.message}.")

    def _stack(self, context: Context, session: Session) -> None:
        old, new = self.old, self.new
        if new is None:
            return
        # The old patches are replayed in the repository that the new map names.
        bridge = old and replace(
            old.project,
            url=new.project.url,
            archive=new.project.archive or old.project.archive,
            moved_to=new.project.moved_to or old.project.moved_to,
        )
        involved = [new.project, *([old.project, bridge] if old and bridge and old.is_staged else [])]
        generate = may_generate(context, involved)
        self._loaded = stack_side(session, new, new.project, generate=generate)
        self._new_applied = {applied.name: applied for applied in self._loaded.stack.applied_patches}
        self.warnings += filter(None, [mislabelled_base(self._loaded)])
        if not (old and bridge):
            return
        try:
            former = stack_side(session, old, bridge, generate=generate)
        except PatchqError:
            if bridge == old.project:
                raise
            former = stack_side(session, old, old.project, generate=generate)._replace(project=bridge)
        if self._rebased:
            replay = replay_on(former, new.series.base, suggests=False)
            self._outcomes = dict(replay.outcomes)
            self._urls = {repository: pin.upstream.url for repository, pin in replay.stack.pins.items()}
        self._old_applied = {applied.name: applied for applied in former.stack.applied_patches}
        if like := context.workspace.map.like:
            from patchq.targets.gaps import find_gaps

            self.gaps = find_gaps(former.stack, self._loaded.stack, like)

    def compare_link(self) -> str | None:
        if not (self.old and self.new and self._rebased):
            return None
        before, after, project = self.old.series.base, self.new.series.base, self.new.project
        if before.sha256 or after.sha256:
            return None  # no forge knows the commits that archives unpack to
        url = project.moved_to.url if after.moved and project.moved_to else project.url
        return (
            compare_url(self._forges, url, before.commit, after.commit)
            if before.moved == after.moved
            else None
        )

    def patches(self) -> tuple[PatchReview, ...]:
        """Reviews the new series in order.

        A removed patch is listed after the patch that it used to follow.
        """
        old, new = (side.patches if side else () for side in (self.old, self.new))
        pairs = self._match()
        places = {patch.entry.name: place for place, patch in enumerate(old)}
        moved = out_of_order([places[pairs[p.entry.name].entry.name] for p in new if p.entry.name in pairs])
        kept = {patch.entry.name for patch in pairs.values()}
        leavers: dict[str | None, list[PatchReview]] = {}
        anchor = None
        for place, patch in enumerate(old):
            if patch.entry.name not in kept:
                leavers.setdefault(anchor, []).append(self._left(patch))
            elif place not in moved:
                anchor = patch.entry.name
        reviews = leavers.get(None, [])
        for place, patch in enumerate(new):
            if former := pairs.get(patch.entry.name):
                was = places[former.entry.name]
                reviews.append(self._kept(former, patch, (was, place) if was in moved else None))
                reviews += leavers.get(former.entry.name, [])
            else:
                reviews.append(self._added(patch))
        return tuple(reviews)

    def retired(self) -> tuple[PatchReview, ...]:
        """Reviews a version that was deleted, by comparing it with the nearest version that remains, if
        any.
        """
        assert self.old
        pairs = self._match()
        remaining = self.new.patches if self.new else ()
        carried = {
            old.entry.name: new.entry.name
            for new in remaining
            if (old := pairs.get(new.entry.name)) and not _is_replaced(old, new)
        }
        reviews = []
        for patch in self.old.patches:
            if self.new and (name := carried.get(patch.entry.name)):
                detail = f"{self.new.series.version} still carries it, as {name}."
                reviews.append(replace(_review(patch, PatchChange.REMOVED), details=(detail,)))
            else:
                reviews.append(self._left(patch))
        return tuple(reviews)

    def _match(self) -> dict[str, Patch]:
        if not (self.old and self.new):
            return {}
        landed = [name for name, one in self._outcomes.items() if one.judgement.verdict is Verdict.UPSTREAMED]
        dropped = [record.name for record in self.new.series.dropped if record not in self.old.series.dropped]
        return match(self.old.patches, self.new.patches, landed, dropped)

    def _added(self, patch: Patch) -> PatchReview:
        return replace(
            _review(patch, PatchChange.ADDED),
            details=tuple(key_changes(PatchEntry(patch.entry.name), patch.entry)),
            notes=(*self._broken(patch), *patch_notes(patch, self._projects)),
            diffs=(*message_excerpts(None, patch), *_whole(patch, "The new patch")),
            provisional=self._is_provisional(patch),
        )

    def _kept(self, old: Patch, new: Patch, move: tuple[int, int] | None) -> PatchReview:
        outcome = self._outcomes.get(old.entry.name)
        is_changed, excerpts, details = self._code(old, new, outcome)
        keys = list(key_changes(old.entry, new.entry))
        message = message_excerpts(old, new) if old.text.diff and new.text.diff else []
        facets = {"code": is_changed, "keys": keys, "message": message, "position": move}
        is_modified = bool(is_changed or keys or message)
        change = PatchChange.MOVED if move else PatchChange.UNCHANGED
        if is_modified:
            change = PatchChange.MODIFIED
        old_name = old.entry.name if old.entry.name != new.entry.name else None
        if old_name:
            details.append(f"It was named {old_name}.")
        if move:
            details.append(f"It moved from place {move[0] + 1} to {move[1] + 1}.")
        notes = [*self._broken(new), *(patch_notes(new, self._projects, old) if is_modified else ())]
        if outcome and outcome.judgement.verdict is Verdict.UPSTREAMED:
            notes.append(Note("landed", f"It is still carried, but its old form {_verdict_words(outcome)}."))
        elif is_changed and _is_replaced(old, new) and not self._successors(old):
            notes.insert(
                0, Note("lost", "None of its old change survives, and nothing shows that it has landed.")
            )
        return replace(
            _review(new, change),
            old_name=old_name,
            changed=tuple(name for name, found in facets.items() if found),
            details=(*details, *keys),
            notes=tuple(notes),
            diffs=(*excerpts, *message),
            provisional=self._is_provisional(new),
            lost=self._lost(outcome, new, is_changed),
        )

    def _lost(self, outcome: Outcome | None, new: Patch, is_changed: bool) -> tuple[Loss, ...]:
        """Checks a patch that someone resolved or edited on its way to the new base."""
        after = self._new_applied.get(new.entry.name)
        if not (
            self._loaded and outcome and after and outcome.applied.entry.submodule == new.entry.submodule
        ):
            return ()
        if outcome.judgement.stops or (is_changed and outcome.judgement.verdict is Verdict.APPLIES):
            return find_losses(self._loaded.stack.blobs, outcome.change, after.before, after.after)
        return ()

    def _code(self, old: Patch, new: Patch, outcome: Outcome | None) -> tuple[bool, list[Excerpt], list[str]]:
        """Says whether the code changed, with the diffs and remarks that show how."""
        before, after = self._old_applied.get(old.entry.name), self._new_applied.get(new.entry.name)
        if not (old.text.diff and new.text.diff):
            is_changed = (old.stored, old.entry.source) != (new.stored, new.entry.source)
            return is_changed, _whole(new, "The patch, whose old form can't be read"), []
        same_lines = diff_essence(old.text.diff) == diff_essence(new.text.diff)
        repository = outcome.applied.entry.submodule if outcome else old.entry.submodule
        if self._loaded and before and after and repository == new.entry.submodule:
            excerpts, displaced = compare_source(self._loaded.stack.blobs, before, outcome, after)
            verdict = outcome.judgement.verdict if outcome else None
            trimmed = verdict is Verdict.PARTIAL and not same_lines
            is_told = trimmed or (excerpts and verdict not in (Verdict.APPLIES, Verdict.UPSTREAMED))
            details = (
                [f"Its old form on the new base: {outcome.judgement.reason}."] if outcome and is_told else []
            )
            details += [f"It changes the same lines, but in another part of {path}." for path in displaced]
            return bool(excerpts or trimmed), excerpts, details
        if not same_lines:
            title = "The changed lines, from the patches' text alone"
            return True, [Excerpt(title, diff_from_texts(old.text.diff, new.text.diff))], []
        unsure = "Its context or offsets changed. Where its lines end up wasn't checked."
        return False, [], [unsure] if readable(old.text.diff) != readable(new.text.diff) else []

    def _left(self, patch: Patch) -> PatchReview:
        """Reviews a patch that is no longer in the series.

        Unless something explains that, it is noted as lost.
        """
        name = patch.entry.name
        applied, outcome = self._old_applied.get(name), self._outcomes.get(name)
        review = _review(patch, PatchChange.REMOVED)
        if outcome:
            judgement = outcome.judgement
            commit, url = judgement.upstream_commit, self._urls.get(judgement.submodule)
            link = commit_url(self._forges, url, commit) if url and commit else None
            review = replace(
                review, upstream_commit=commit, commit_url=link, provisional=judgement.provisional
            )
            if judgement.verdict is Verdict.UPSTREAMED:
                return replace(
                    review, change=PatchChange.UPSTREAMED, details=(f"It {_verdict_words(outcome)}.",)
                )
        if outcome and outcome.judgement.verdict is Verdict.CANCELLED and self._left_in_a_pair(outcome):
            return replace(review, details=(f"It left with its counterpart: {outcome.judgement.reason}.",))
        if (why := patch.entry.release_only) and self._rebased and self._record(name):
            return replace(review, details=(f"It stays behind, as it is release-only: {why}",))
        if names := self._successors(patch):
            return replace(review, details=(f"Its change is now made by {', '.join(names)}.",))
        text = self._loss(applied, outcome)
        text += likely_successor(patch, self.new.patches if self.new else ())
        record = self._record(name)
        if record and record.upstream_commit:
            text += f" Its dropped record names {record.upstream_commit[:12]}, which is no proof."
        reason = record.reason if record else None
        return replace(
            review,
            details=(f"The reason on record: {reason}",) if reason else (),
            notes=(Note("lost", text), *reach_notes([patch], self._projects)),
            diffs=tuple(_whole(patch, "The removed patch")),
            lost=self._lost_with(outcome),
        )

    def _lost_with(self, removed: Outcome | None) -> tuple[Loss, ...]:
        """Lists what the new base lacks of a patch that had a conflict and then left the series."""
        if not (self._loaded and removed and removed.judgement.verdict is Verdict.CONFLICT):
            return ()
        return find_losses(self._loaded.stack.blobs, removed.change, removed.onto, removed.onto)

    def _left_in_a_pair(self, outcome: Outcome) -> bool:
        """Says whether a patch and its revert were both dropped. Dropping only one of them is a loss."""
        return (
            self.new is not None
            and all(patch.entry.name != outcome.counterpart for patch in self.new.patches)
            and self._record(outcome.counterpart) is not None
        )

    def _successors(self, old: Patch) -> list[str]:
        applied, outcome = self._old_applied.get(old.entry.name), self._outcomes.get(old.entry.name)
        return successors(self._loaded.stack, applied, outcome) if self._loaded and applied else []

    def _loss(self, applied: AppliedPatch | None, outcome: Outcome | None) -> str:
        if self.new is None:
            return "It was removed with its series, and has not landed in any base that the workspace pins."
        if outcome is None and applied:
            return "It was removed, but has not landed and still applies: the base is the same."
        if outcome is None:
            cause = "it couldn't be tried on upstream" if self._rebased else "the base is the same"
            return f"It was removed, and nothing shows that it has landed: {cause}."
        verdict, reason = outcome.judgement.verdict, outcome.judgement.reason
        if verdict is Verdict.LIKELY_UPSTREAMED:
            return f"It was removed, and its landing is likely but not proven: {reason}."
        if verdict is Verdict.PARTIAL:
            return f"It was removed, but part of it has not landed and still applies: {reason}."
        if verdict is Verdict.APPLIES and outcome.judgement.reverted_by:
            return f"It was removed, but still applies: {reason.removeprefix('merges cleanly; ')}."
        if verdict is Verdict.APPLIES:
            return "It was removed, but has not landed and still applies."
        return f"It was removed, and nothing shows that it has landed. On the new base it {reason}."

    def _record(self, name: str) -> DroppedPatch | None:
        records = reversed(self.new.series.dropped) if self.new else ()
        return next((record for record in records if record.name == name), None)

    def _is_provisional(self, patch: Patch) -> bool:
        applied = self._new_applied.get(patch.entry.name)
        return applied.provisional if applied else bool(self._loaded and self._loaded.is_unjudgeable(patch))

    def _broken(self, patch: Patch) -> Iterator[Note]:
        assert self.new
        name = patch.entry.name
        if error := self.new.unreadable.get(name):
            yield Note("broken", f"It can't be read: {error.message}.")
        elif self._loaded and name in self._loaded.failures and not self._loaded.is_unjudgeable(patch):
            yield Note("broken", f"It doesn't apply to its base. {self._loaded.failures[name].why}")


def _review(patch: Patch, change: PatchChange) -> PatchReview:
    return PatchReview(patch.entry.name, patch.text.message.subject, change)


def _is_replaced(old: Patch, new: Patch) -> bool:
    return bool(old.text.diff and new.text.diff) and not survives(old.text.diff, new.text.diff)


def _verdict_words(outcome: Outcome) -> str:
    judgement = outcome.judgement
    return judgement.reason if judgement.upstream_commit else f"is in the new base: {judgement.reason}"


def _whole(patch: Patch, title: str) -> list[Excerpt]:
    return [Excerpt(title, readable(patch.text.diff))] if patch.text.diff else []
