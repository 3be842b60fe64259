"""Replays a series on another base, to its end, whatever stops on the way."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from patchq.git.trees import nest
from patchq.landing.hunks import Piece, pieces_of
from patchq.merge.change import change_between
from patchq.merge.suggestions import Suggestion, suggest
from patchq.merge.trees import Merge
from patchq.model.verdicts import Conflict, ConflictKind, Judgement, Verdict
from patchq.replay.comparison import Comparison
from patchq.replay.decisions import Content, Decisions, Resolution, ResolvedFile, patch_id
from patchq.replay.describe import describe_conflicts, describe_hunks
from patchq.replay.squashes import Squashes
from patchq.replay.verdict import Case, Earlier, Finding
from patchq.stack.stack import Layer, Stack
from patchq.upstream.base_tree import Pin, SubmoduleGone


@dataclass(frozen=True)
class Outcome:
    layer: Layer  # as it was, with its keys as they are to be
    judgement: Judgement
    carried: Layer | None = None
    onto: str = ""  # the tree that it was merged into
    merge: Merge | None = None
    offers: Mapping[str, Suggestion] = field(default_factory=dict)


class Replay:
    def __init__(
        self,
        layers: Sequence[Layer],
        stack: Stack,
        decisions: Decisions | None = None,
        remembered: Mapping[str, bytes] | None = None,
        before_move: Pin | None = None,
    ) -> None:
        self.stack = stack
        self.texts = stack.texts
        self.outcomes: dict[str, Outcome] = {}
        self._decisions = Decisions() if decisions is None else decisions
        self._remembered = {} if remembered is None else remembered
        self._before_move = before_move
        self._comparisons: dict[tuple[object, ...], Comparison] = {}
        self._earlier = Earlier()
        self._restricted: list[Layer] = []
        self._peers: dict[tuple[object, ...], list[Layer]] = defaultdict(list)
        self._layers = [self._rehomed(layer) for layer in layers]
        self._squashes = Squashes(self.texts, self._layers)
        for layer in self._layers:
            self._peers[_peer_key(layer)].append(layer)
        for index, layer in enumerate(self._layers):
            outcome = self.outcomes[layer.name] = self._replay(index, layer)
            if outcome.carried and layer.entry.is_restricted:
                self._restricted.append(outcome.carried)
            if outcome.judgement.stops:
                self._earlier.stopped.append(layer)
            if outcome.judgement.reverted_by:
                self._earlier.backed_out.append(layer)

    @property
    def first_stop(self) -> Outcome | None:
        return next((outcome for outcome in self.outcomes.values() if outcome.judgement.stops), None)

    def _rehomed(self, layer: Layer) -> Layer:
        """A submodule's path follows the project into a monorepo."""
        subdir = self.stack.ground.subdir
        if not layer.entry.submodule or not subdir or layer.entry.submodule.startswith(subdir + "/"):
            return layer
        return layer.with_entry(replace(layer.entry, submodule=f"{subdir}/{layer.entry.submodule}"))

    def _comparison(self, layer: Layer) -> Comparison:
        key, repository = _peer_key(layer), layer.entry.submodule
        if key not in self._comparisons:
            pin, floor = self.stack.pins[repository], self.stack.floor(repository)
            self._comparisons[key] = Comparison(self._peers[key], pin, floor, self._before_move)
            self.stack.fetch(repository, self._comparisons[key].paths)
        return self._comparisons[key]

    def _replay(self, index: int, layer: Layer) -> Outcome:
        try:
            top = self.stack.reach(layer.entry)
        except SubmoduleGone as gone:
            return self._without_submodule(index, layer, gone)
        comparison = self._comparison(layer)
        case = Case(self.texts, layer, comparison, top, self._below(layer))
        # On top, another arch's patch can hide this one's edit, or get in its way.
        if (layer.alternative or self._rivals(case)) and (own := self.stack.own_tree(layer.entry)):
            case = Case(self.texts, layer, comparison, own, self._below(layer))
        if rivals := self._rivals(case):
            return self._settle(case, comparison, case.shared_with(rivals))
        finding = self._squashes.proof(layer) or case.proof()
        if finding is None or finding.verdict is Verdict.BLOCKED:
            self._squashes.search(index, case, comparison)
            finding = self._squashes.proof(layer) or self._squashes.amend(
                case, finding or case.verdict(kept=False)
            )
        self._squashes.last_landing = finding.commit if finding.verdict is Verdict.UPSTREAMED else None
        return self._settle(case, comparison, finding)

    def _below(self, layer: Layer) -> Earlier:
        """Leaves out the earlier patches that a layer never sat on."""
        families = self.stack.blueprint.families
        stopped = [other for other in self._earlier.stopped if layer.sits_on(other, families)]
        return replace(self._earlier, stopped=stopped)

    def _rivals(self, case: Case) -> list[str]:
        """Names the carried patches for other builds that already make some of this patch's edits."""
        entry = case.layer.entry
        restricted = [
            other
            for other in self._restricted
            if (other.entry.arch, other.entry.os) != (entry.arch, entry.os)
        ]
        if not restricted:
            return []
        hidden = {_edit_of(fate.piece) for fate in case.trace.fates if fate.now.is_in and not fate.landing}
        return [
            other.name
            for other in (restricted if hidden else ())
            if other.entry.submodule == entry.submodule
            and not hidden.isdisjoint(map(_edit_of, pieces_of(self.texts, other.change)))
        ]

    def _settle(self, case: Case, comparison: Comparison, finding: Finding) -> Outcome:
        """Applies a person's decisions to a finding, and carries the patch if nothing stops it."""
        layer, decisions, settled = case.layer, self._decisions, None
        resolution = decisions.resolutions.get(layer.name)
        resolution = resolution if resolution and resolution.patch_id == patch_id(layer.patch) else None
        if layer.name in decisions.dropped:
            settled = "dropped"
        elif finding.verdict is Verdict.LIKELY_UPSTREAMED and (layer.name in decisions.kept or resolution):
            dismissed = (*layer.entry.not_upstream, *filter(None, [finding.commit]))
            layer = layer.with_entry(replace(layer.entry, not_upstream=dismissed))
            finding, settled = case.verdict(kept=True), "kept"
        merge = finding.merge
        if finding.verdict is Verdict.CONFLICT and settled != "dropped" and not finding.blocked_by:
            merge = self._resolve(case, merge, resolution)
            settled = settled if merge.conflicts else "resolved"
        judgement = Judgement(
            layer.name,
            layer.patch.text.message.subject,
            finding.verdict,
            finding.reason,
            self.stack.provisional,
            finding.commit,
            finding.reverted_by,
            hunks=describe_hunks(self.texts, case.trace.fates, finding.merge.conflicts),
            difference=finding.difference,
            blocked_by=finding.blocked_by,
            submodule=layer.entry.submodule,
            settled=settled,
        )
        if settled == "resolved":
            judgement = replace(judgement, verdict=Verdict.APPLIES, reason="its conflicts were resolved")
            if merge.tree == case.onto:
                reason = "its conflicts were resolved in a way that left nothing of it"
                judgement = replace(judgement, verdict=finding.verdict, reason=reason, settled="dropped")
        if judgement.stops and finding.verdict is not Verdict.BLOCKED:
            offers = self._offers(merge) if finding.verdict is Verdict.CONFLICT else {}
            conflicts = describe_conflicts(self.texts, comparison, merge.conflicts, offers)
            return Outcome(layer, replace(judgement, conflicts=conflicts), None, case.onto, merge, offers)
        if (
            judgement.stops
            or settled == "dropped"
            or finding.verdict is Verdict.UPSTREAMED
            or merge.tree == case.onto
        ):
            return Outcome(layer, judgement)
        if case.onto == self.stack.trees[layer.entry.submodule]:
            return Outcome(layer, judgement, self.stack.push(layer.patch, merge.tree))
        return Outcome(layer, judgement, self.stack.push_from_view(layer.patch, case.onto, merge.tree))

    def _offers(self, merge: Merge) -> dict[str, Suggestion]:
        offers = {one.file.path: suggest(self.texts, one, self._remembered) for one in merge.conflicts}
        return {path: offer for path, offer in offers.items() if offer}

    def _resolve(self, case: Case, merge: Merge, resolution: Resolution | None) -> Merge:
        store = self.texts.store
        files = dict(resolution.files) if resolution else {}
        if resolution:
            merge = case.resolved(list(files), resolution.change(store))
        if case.layer.name in self._decisions.suggestions_accepted and (offers := self._offers(merge)):
            for conflict in merge.conflicts:
                if offer := offers.get(conflict.file.path):
                    content = Content(conflict.mode, offer.content)
                    files[conflict.file.path] = ResolvedFile.settling(store, conflict, content)
            merge = case.resolved(list(files), Resolution("", files).change(store))
        return merge

    def _without_submodule(self, index: int, layer: Layer, gone: SubmoduleGone) -> Outcome:
        path, parent = layer.entry.submodule, gone.vendored_in
        if parent is not None and layer.name in self._decisions.kept:
            outcome = self._replay(index, self._vendored(layer, parent))
            return replace(
                outcome, judgement=replace(outcome.judgement, settled=outcome.judgement.settled or "kept")
            )
        reason = f"upstream removed the submodule {path}"
        if parent is not None:
            reason = f"upstream vendored the submodule {path}; --keep ports the patch to those files"
        judgement = Judgement(
            layer.name,
            layer.patch.text.message.subject,
            Verdict.CONFLICT,
            reason,
            self.stack.provisional,
            conflicts=(Conflict(path, ConflictKind.SUBMODULE_GONE),),
            submodule=path,
            settled="dropped" if layer.name in self._decisions.dropped else None,
        )
        return Outcome(layer, judgement)

    def _vendored(self, layer: Layer, parent: str) -> Layer:
        """Restates a submodule's patch as one to the same files inside the parent."""
        store, pin = self.texts.store, self.stack.open(parent)
        folder = layer.entry.submodule.removeprefix(parent).lstrip("/")
        floor, before, after = (
            nest(store, tree, folder) for tree in (layer.floor, layer.before, layer.after)
        )
        patch = layer.patch.with_entry(replace(layer.entry, submodule=parent))
        key = (parent, layer.entry.stage, pin, floor)
        moved = Layer(
            patch, pin, floor, before, after, change_between(store, before, after), layer.alternative
        )
        self._peers[key] = [moved]
        self._comparisons.pop(key, None)
        return moved


def _edit_of(piece: Piece) -> tuple[object, ...]:
    return piece.file.path, piece.aspect, tuple(piece.removed), tuple(piece.added)


def _peer_key(layer: Layer) -> tuple[object, ...]:
    return layer.entry.submodule, layer.entry.stage, layer.pin, layer.floor
