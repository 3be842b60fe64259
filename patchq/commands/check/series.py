"""Checks one series: its files, its fit on the base, and each selection that it names."""

from collections import defaultdict
from functools import partial
from itertools import product
from pathlib import PurePosixPath

from patchq.context import Context
from patchq.git.trees import read_file
from patchq.judge.resurfaced import find_resurfaced
from patchq.model.arches import Families, single_targets
from patchq.model.errors import ExternalFailure, FileProblem, PatchqError
from patchq.model.project import Project
from patchq.model.review import CheckFinding, Level
from patchq.model.selection import Selection, normal_os
from patchq.model.series import PatchEntry, Series
from patchq.patch.apply import ambiguous_hunks
from patchq.review.texts import patch_notes
from patchq.series.applying import fitted_diff
from patchq.series.loading import RESTACK_HINT, Loaded
from patchq.series.selecting import selection_faults, warn_of_slips
from patchq.series.sides import ReviewSide, may_generate, mislabelled_base, read_side, stack_side
from patchq.upstream.session import Session
from patchq.workspace.layout import SERIES_FILE

_UNNAMED = "unnamed"


def finding_for(
    error: PatchqError,
    kind: str,
    path: str,
    project: str | None = None,
    version: str | None = None,
    patch: str | None = None,
) -> CheckFinding:
    """Turns an error about the file at `path` into a finding, with its line if the error has one."""
    message, line = error.message, None
    if isinstance(error, FileProblem) and error.path == path:
        message, line = error.problem, error.line
    level = Level.UNCHECKED if error.exit_code == ExternalFailure.exit_code else Level.FAULT
    return CheckFinding(level, kind, message, path, line, error.hint, project, version, patch)


class SeriesCheck:
    def __init__(self, context: Context, project: Project, version: str) -> None:
        self._context, self._project, self._version = context, project, version
        self._folder = context.workspace.folder(project.name, version)
        self.findings: list[CheckFinding] = []
        self.unjudged: list[str] = []

    def run(self, *, with_notes: bool) -> None:
        try:
            series = self._context.workspace.series(self._project.name, self._version)
        except PatchqError as error:
            self._add_error(error, "series")
            return
        try:
            self._context.run(partial(self._inspect, series, with_notes))
        except PatchqError as error:
            self._add_error(error, "base")

    def _inspect(self, series: Series, with_notes: bool, session: Session) -> None:
        self.findings, self.unjudged = [], []  # a damaged cache makes this run twice
        context = self._context
        side = read_side(context.workspace, session, series, fetching=not context.offline)
        self._check_files(side)
        warn_of_slips(context, series, Selection(families=context.workspace.map.families))
        if with_notes:
            for patch in side.patches:
                for note in patch_notes(patch, [self._project]):
                    self._add(Level.NOTE, note.kind, note.text, patch.entry)
        if context.offline:
            return
        loaded = stack_side(session, side, self._project, generate=may_generate(context, [self._project]))
        self._check_fit(loaded, side)
        self._check_selections(loaded)
        self._check_dropped(loaded)
        if text := mislabelled_base(loaded):
            self._add(Level.NOTE, "base", text)

    def _check_files(self, side: ReviewSide) -> None:
        for patch in side.patches:
            if error := side.unreadable.get(patch.entry.name):
                is_missing = patch.entry.file and patch.stored is None
                self._add_error(error, "missing" if is_missing else "unreadable", patch.entry)
        for name in side.contents.unlisted_files(side.series):
            self._add(
                Level.FAULT,
                "unlisted",
                f"{SERIES_FILE} doesn't list {name}, so no build gets it.",
                PatchEntry(PurePosixPath(name).stem, name),
                f"Add `- file: {name}` to {SERIES_FILE}, or delete the file.",
            )

    def _check_fit(self, loaded: Loaded, side: ReviewSide) -> None:
        series = loaded.series
        suspects: list[tuple[str, set[str] | None]] = []  # earlier failures, with their paths if known
        placed = loaded.placed() if loaded.failures else {}
        for patch in side.patches:
            name = patch.entry.name
            if name in side.unreadable:
                suspects.append((name, None))
            elif loaded.is_unjudgeable(patch):
                self.unjudged.append(f"{series.label} {name}")
            elif failure := loaded.failures.get(name):
                causes = [other for other, paths in suspects if paths is None or paths & {*patch.paths}]
                if name in placed:
                    hint = RESTACK_HINT.replace("$COMMAND", str(loaded.restack_command))
                elif causes:
                    hint = f"Repair {causes[0]} first, which may be the cause."
                else:
                    hint = "Repair the file. To change the base, restore it and run `patchq rebase`."
                message = f"It doesn't apply to {series.base.ref}. {failure.why}"
                self._add(Level.FAULT, "apply", message, patch.entry, hint)
                suspects.append((name, set(patch.paths)))
        store = loaded.stack.store
        for applied in loaded.stack.applied_patches:
            if not applied.provisional:
                diff = fitted_diff(store, applied.before, applied.patch.text)
                for text in ambiguous_hunks(diff, partial(read_file, store, applied.before)):
                    hint = "Put the right line number in the hunk's `@@` line, or give it more context."
                    self._add(Level.FAULT, "ambiguous", text, applied.entry, hint)

    def _check_selections(self, loaded: Loaded) -> None:
        entries, families = loaded.series.patches, loaded.stack.inputs.families
        arches = _concrete_arches([name for entry in entries for name in entry.arch], families)
        systems = {normal_os(name): name for entry in entries for name in entry.os}
        if not (arches or systems):
            return
        tried: dict[tuple[bool, ...], list[tuple[str, str]]] = {}
        failures: dict[tuple[str, str], dict[str, bool]] = defaultdict(dict)
        for arch, system in product([*arches, _UNNAMED], [*systems, _UNNAMED]):
            selection = Selection((arch,), (system,), families)
            chosen = tuple(map(selection.includes, entries))
            if chosen not in tried:
                tried[chosen] = selection_faults(loaded.stack, selection)
            asked = []
            if arches:
                asked.append(arches.get(arch, "any other arch"))
            if systems:
                asked.append(systems.get(system, "any other OS"))
            is_named = (not arches or arch in arches) and (not systems or system in systems)
            for failure in tried[chosen]:
                failures[failure][" on ".join(asked)] = is_named
        for (name, why), where in failures.items():
            applied = loaded.applied(name)
            if applied.provisional:
                self.unjudged.append(f"{loaded.series.label} {name}")
                continue
            named = [label for label, is_named in where.items() if is_named]
            self._add(
                Level.FAULT if named else Level.NOTE,
                "selection",
                f"The series doesn't apply for {', '.join(named or where)}: {why}.",
                applied.entry,
                f"Give the patches keys that agree, with `patchq set {self._project.name} PATCH "
                f"--version {self._version} --arch A --os O`.",
            )

    def _check_dropped(self, loaded: Loaded) -> None:
        for patch in find_resurfaced(self._context, loaded.series, loaded.stack, self._version):
            fate = f"{patch.reverted_by[:12]} reverted that" if patch.reverted_by else "the base lacks that"
            self._add(
                Level.FAULT,
                "resurfaced",
                f"It was dropped because it landed in {patch.upstream_commit[:12]}, but {fate}.",
                PatchEntry(patch.name),
                f"Bring it back with `{patch.advice}`, or give its dropped record a `reason` instead.",
            )

    def _path(self, entry: PatchEntry | None) -> str:
        return f"{self._folder}/{(entry and entry.file) or SERIES_FILE}"

    def _add(
        self, level: Level, kind: str, text: str, entry: PatchEntry | None = None, hint: str = ""
    ) -> None:
        names = self._project.name, self._version, entry.name if entry else None
        self.findings.append(CheckFinding(level, kind, text, self._path(entry), None, hint, *names))

    def _add_error(self, error: PatchqError, kind: str, entry: PatchEntry | None = None) -> None:
        path = self._path(None if kind == "missing" else entry)
        names = self._project.name, self._version, entry.name if entry else None
        self.findings.append(finding_for(error, kind, path, *names))


def _concrete_arches(names: list[str], families: Families) -> dict[str, str]:
    """Maps single targets to the names that they stand for.

    Asking for a whole family would select the alternatives of all its members at once. So a family
    is tried member by member, and a wildcard as a made-up member that has no patches of its own.
    """
    return {
        target: target if len(targets) > 1 and "z" not in target else name
        for name in names
        for targets in [single_targets(name, families)]
        for target in targets
    }
