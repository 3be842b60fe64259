"""One patch's conflicts: what a person's answers make of them, and what is suggested for the rest."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from patchq.judge.comparison import Comparison
from patchq.judge.decisions import Aids, Decisions
from patchq.merge.blobs import BlobCache
from patchq.merge.change import Change
from patchq.merge.trees import Merge
from patchq.model.objects import TreeId
from patchq.model.verdicts import Conflict
from patchq.series.stack import Patch

if TYPE_CHECKING:
    from patchq.judge.conflicts.answering import Answered


class OpenConflicts(NamedTuple):
    merge: Merge  # what a person gets to edit
    conflicts: tuple[Conflict, ...]  # what the report says


@dataclass(frozen=True, eq=False, repr=False)
class Resolving:
    """The resolvers are imported only here, so that a rebase with no conflict never loads them."""

    blobs: BlobCache
    comparison: Comparison
    patch: Patch
    change: Change  # under the paths that `onto` has
    onto: TreeId
    decisions: Decisions
    aids: Aids
    warnings: set[str] = field(default_factory=set)
    _answered: dict[tuple[int, bool], "Answered"] = field(default_factory=dict, init=False)

    @property
    def _is_shown(self) -> bool:
        return self.aids.only_patch in (None, self.patch.entry.name)

    def resolve(self, failed: Merge) -> Merge:
        """Merges with a person's files and accepted suggestions. Gives `failed` if a conflict is left."""
        if not self._is_shown:
            return failed
        merge = self._answer(failed, True).merge
        return failed if merge.conflicts else merge

    def stop(self, failed: Merge, *, with_suggestions: bool) -> OpenConflicts:
        """Describes the conflicts that are left."""
        if not self._is_shown:
            return OpenConflicts(failed, ())
        from patchq.judge.conflicts.conflict_report import describe_conflicts

        answered = self._answer(failed, with_suggestions)
        if failed.conflicts and not answered.merge.conflicts:
            # The patch waits for an earlier one, and its answers wait with it.
            answered = replace(self, decisions=Decisions())._answer(failed, with_suggestions)
        return OpenConflicts(answered.merge, describe_conflicts(answered))

    def _answer(self, failed: Merge, with_suggestions: bool) -> "Answered":
        from patchq.judge.conflicts.answering import Answered

        key = id(failed), with_suggestions  # an Answered holds its merge, so the id stays unique
        if key not in self._answered:
            self._answered[key] = Answered(self, failed, with_suggestions=with_suggestions)
        return self._answered[key]
