"""The text of `pending/PROJECT/`, which hands one project's pending task to other clones.

`job.yaml` has the task and the decisions, and `NAME.patch` the resolution of the patch NAME. No file is about
two projects, so people who resolve different ones never change the same file.

These files may come from a pull request. They hold no command, and every name and path in them is checked.
"""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field

from patchq.git.content import diff_trees
from patchq.git.store import Store
from patchq.git.trees import file_at, graft
from patchq.job.state import Member, SharedResolution
from patchq.job.task import Task
from patchq.judge.decisions import Content, Decisions, Move, Resolution, ResolvedFile
from patchq.model.encoding import decode, encode, encoding_of
from patchq.model.errors import BadInput, FileProblem
from patchq.model.mail import Message, PatchText
from patchq.model.objects import EMPTY_TREE, Entry
from patchq.model.triage import Decision
from patchq.patch.diff import strip_noise, touched_paths
from patchq.series.applying import apply_text
from patchq.workspace import names
from patchq.workspace.layout import FORMAT, JOB_FILE, PENDING_FOLDER
from patchq.workspace.render import Data, Inline, present
from patchq.workspace.series_file import read_base
from patchq.workspace.splice import rewrite
from patchq.workspace.workspace import Workspace
from patchq.workspace.yaml_file import Fields, YamlFile, parse

JOB_KEYS = (
    "format",
    "from",
    "version",
    "onto",
    "overwrites",
    "restack",
    "bump",
    "bump_onto",
    "test",
    "patches",
    "accepted",
)
PATCH_KEYS = ("decision", "reason", "resolved", "accept_suggestions", "patch_id")

# Line ends are part of a resolution, and many repositories ignore `*.patch`.
_GIT_RULES = {".gitattributes": b"*.patch -text\n", ".gitignore": b"!*.patch\n"}
_HEADER_LINE = re.compile(r"(Resolves|Adds|Follows): (.*)")
# Without it, a file that was cut short would read as a resolution that leaves the rest of the patch out.
_LAST_LINE = b"End of the resolution."
_CONFLICT_MARKER = re.compile(rb"^(<{7}|={7}|>{7})(?=\s|$)", re.MULTILINE)


@dataclass(frozen=True)
class SharedJob:
    """All that `pending/PROJECT/` says."""

    member: Member  # it has no task if the bump couldn't find this project's target
    is_bump: bool = False
    test: bool = False
    decisions: Decisions = field(default_factory=Decisions)  # without the resolutions
    patch_ids: Mapping[str, str] = field(default_factory=dict)  # of each patch that is decided or resolved
    resolutions: Mapping[str, bytes] = field(default_factory=dict)  # the files, by the patch's name

    def resolution_of(self, name: str) -> SharedResolution:
        return SharedResolution(self.patch_ids[name], self.resolutions[name])


def folder_of(project: str) -> str:
    return f"{PENDING_FOLDER}/{project}"


def resolution_path(project: str, name: str) -> str:
    return f"{folder_of(project)}/{name}.patch"


def read_job(workspace: Workspace, project: str) -> SharedJob | None:
    path = f"{folder_of(project)}/{JOB_FILE}"
    data = _read(workspace, path)
    if data is None:
        return None
    job = _parse_job(parse(path, data), project)
    resolutions = {}
    for name in job.resolutions:
        file = resolution_path(project, name)
        text = _read(workspace, file)
        if text is None:
            raise BadInput(
                f"{file} is missing", f"Restore it, or take `resolved` out of that patch's line in {path}."
            )
        _check_resolution(file, text)
        resolutions[name] = text
    return SharedJob(job.member, job.is_bump, job.test, job.decisions, job.patch_ids, resolutions)


def job_files(workspace: Workspace, job: SharedJob) -> dict[str, bytes]:
    """Gives the files by their paths. The comments and line ends of the present `job.yaml` stay."""
    project = job.member.project
    path = f"{folder_of(project)}/{JOB_FILE}"
    old = _read(workspace, path) or b""
    files = {path: rewrite(path, old, _job_data(job), lambda text: _job_data(_parse_job(text, project)))}
    for name, text in job.resolutions.items():
        files[resolution_path(project, name)] = text
    if job.resolutions:
        for name, rule in _GIT_RULES.items():
            files[f"{folder_of(project)}/{name}"] = _read(workspace, f"{folder_of(project)}/{name}") or rule
    return files


def why_outdated(workspace: Workspace, job: SharedJob) -> str | None:
    """Says why the job can't be finished, as when a merge has brought back its files."""
    task = job.member.task
    if task is None:
        return None
    versions = workspace.versions(task.project)
    if task.from_version not in versions:
        return f"The pending job starts from {task.project}@{task.from_version}, which has no series."
    if task.writes_new_version and task.version in versions and not task.overwrites:
        return f"The pending job would write {task.project}@{task.version}, which exists already."
    return None


def loses_comments(workspace: Workspace, path: str, new: bytes | None) -> bool:
    """True if this is a `job.yaml`, and somebody's comment in it would be gone with the new text."""
    old = workspace.read(path) if path.endswith(f"/{JOB_FILE}") else None
    if old is None:
        return False
    had, has = ({text for _, text in parse(path, data).comments()} if data else set() for data in (old, new))
    return bool(had - has)


def _read(workspace: Workspace, path: str) -> bytes | None:
    """Refuses a link even inside the workspace, since the end of the job would delete files through it."""
    place = workspace.root / path
    for part in (place, place.parent, place.parent.parent):
        if part.is_symlink():
            raise BadInput(f"{part} is a symbolic link", "Replace the link with a copy.")
    return workspace.read(path)


def _parse_job(document: YamlFile, project: str) -> SharedJob:
    """Gives the job with an empty text for each resolution."""
    top = Fields.of_file(document, JOB_KEYS)
    task = None
    if top.has("onto") or not top.flag("bump"):
        task = Task(
            project,
            top.required("from", names.version_name),
            top.required("version", names.version_name),
            read_base(top.mapping("onto")),
            overwrites=top.text("overwrites") or "",
            restacks=top.flag("restack"),
        )
    decisions, patch_ids, resolutions = Decisions(proposals_accepted=set(top.texts("accepted"))), {}, {}
    patches = top.mapping("patches")
    for name in patches:
        with patches.at(name):
            names.check_patch_name(name)
        fields = patches.mapping(name).only(PATCH_KEYS)
        if not fields.has("patch_id"):
            hint = f"Delete its line, and decide with a flag of `patchq rebase {project}`, such as --drop."
            raise patches.error(name, f"`{name}` has no `patch_id`", hint)
        patch_ids[name] = fields.required("patch_id")
        if decision := fields.text("decision", _check_decision):
            decisions.decide(name, Decision(decision), fields.text("reason"))
        if fields.flag("accept_suggestions"):
            decisions.suggestions_accepted.add(name)
        if fields.flag("resolved"):
            resolutions[name] = b""
    member = Member(project, top.text("bump_onto", names.check_url), task)  # it may be `gitlink:URL:PATH`
    return SharedJob(member, top.flag("bump"), top.flag("test"), decisions, patch_ids, resolutions)


def _check_decision(text: str) -> str:
    if text not in tuple(Decision):
        raise BadInput(f"{text[:80]!r} is no decision", f"Write one of: {', '.join(Decision)}.")
    return text


def _job_data(job: SharedJob) -> Data:
    data: Data = {"format": FORMAT}
    if task := job.member.task:
        onto = Inline(present(**asdict(task.onto)))
        data |= {"from": task.from_version, "version": task.version, "onto": onto}
        data |= present(overwrites=task.overwrites, restack=task.restacks)
    else:
        data |= present(bump_onto=job.member.onto)
    return data | present(
        bump=job.is_bump,
        test=job.test,
        patches={name: _patch_data(job, name) for name in sorted(job.patch_ids)},
        accepted=sorted(job.decisions.proposals_accepted),
    )


def _patch_data(job: SharedJob, name: str) -> Inline:
    """One line for each patch, so that a git conflict is resolved by keeping both sides' lines."""
    decision, reason = decision_on(job.decisions, name)
    return Inline(
        present(
            decision=decision and decision.value,
            reason=reason,
            resolved=name in job.resolutions,
            accept_suggestions=name in job.decisions.suggestions_accepted,
            patch_id=job.patch_ids[name],
        )
    )


def decision_on(decisions: Decisions, name: str) -> tuple[Decision | None, str | None]:
    """Gives the decision about a whole patch, with its reason."""
    if name in decisions.release_only:
        return Decision.RELEASE_ONLY, decisions.release_only[name]
    if name in decisions.dropped:
        return Decision.DROP, decisions.reasons.get(name)
    return (Decision.KEEP if name in decisions.kept else None), None


def write_resolution(store: Store, name: str, resolution: Resolution, origin: str) -> bytes:
    """Gives a diff under a header that lists the files. `origin` says who or what resolved them."""
    lines = [
        f"How the conflicts of the patch {name} were resolved: {origin}.",
        "The diff applies to the new base, on top of the earlier patches.",
        "",
    ]
    for path, file in sorted(resolution.files.items()):
        lines.append(f"{'Resolves' if file.before else 'Adds'}: {json.dumps([file.old_path, path])}")
    lines += [f"Follows: {json.dumps(move)}" for move in resolution.moves]
    change = resolution.change(store)
    before = graft(store, EMPTY_TREE, {file.old_path: file.old for file in change if file.old})
    after = graft(store, EMPTY_TREE, {file.path: file.new for file in change if file.new})
    diff = strip_noise(diff_trees(store, before, after))
    return encode("\n".join([*lines, "", ""])) + diff + _LAST_LINE + b"\n"


def read_resolution(
    store: Store,
    shared: SharedResolution,
    files_before: Callable[[Iterable[str]], Mapping[str, Entry | None]],
) -> Resolution | None:
    """Applies a resolution to the files that `files_before` finds. Gives None if it doesn't fit them."""
    header, patch = _split(shared.text)
    listed = _header_values(header)
    before = files_before([old_path for old_path, _ in listed["Resolves"]])
    if None in before.values():
        return None
    tree = graft(store, EMPTY_TREE, before)
    after = apply_text(store, tree, patch) if patch.diff else tree
    if not isinstance(after, str):
        return None
    files = {}
    for key in ("Resolves", "Adds"):
        for old_path, path in listed[key]:
            old = before[old_path] if key == "Resolves" else None
            new = file_at(store, after, path)
            files[path] = ResolvedFile(old_path, Content.of(store, old), Content.of(store, new))
    return Resolution(shared.patch_id, files, tuple(Move(*move) for move in listed["Follows"]))


def gives(store: Store, shared: SharedResolution, resolution: Resolution) -> bool:
    """True if the text stands for this very resolution, whoever wrote it and with whichever git."""
    before = {file.old_path: file.old for file in resolution.change(store) if file.old}
    return (
        read_resolution(store, shared, lambda paths: {path: before.get(path) for path in paths}) == resolution
    )


def _split(text: bytes) -> tuple[str, PatchText]:
    is_converted = b"\r\n" in text.partition(b"\ndiff --git ")[0]  # patchq writes the header with LF
    if is_converted:
        text = text.replace(b"\r\n", b"\n")
    header, start, rest = text.rstrip().removesuffix(_LAST_LINE).partition(b"\ndiff --git ")
    return decode(header), PatchText(Message(""), start[1:] + rest, line_ends_lost=is_converted)


def _header_values(header: str) -> dict[str, list[tuple[str, str]]]:
    values: dict[str, list[tuple[str, str]]] = {"Resolves": [], "Adds": [], "Follows": []}
    for line in header.split("\n"):
        if found := _HEADER_LINE.fullmatch(line):
            first, second = json.loads(found[2])
            values[found[1]].append((first, second))
    return values


def _check_resolution(file: str, text: bytes) -> None:
    if marker := _CONFLICT_MARKER.search(text):
        raise FileProblem(
            file,
            text.count(b"\n", 0, marker.start()) + 1,
            "a merge conflict marker",
            f"Two people resolved this patch. Choose one side: `git checkout --ours {file}`, or --theirs.",
        )
    header, patch = _split(text)
    restore = f"Restore it, or take `resolved` out of that patch's line in {JOB_FILE}."
    mark, encoding = encoding_of(text)
    if mark and encoding != "utf-8":
        raise BadInput(f"{file} was saved as UTF-16", restore)
    try:
        values = _header_values(header)
        listed = [path for pairs in values.values() for pair in pairs for path in pair]
        for path in listed:
            names.check_repo_path(path)
        unlisted = [path for path in touched_paths(patch.diff) if path not in listed]
    except BadInput as error:
        raise BadInput(f"{file}: {error.message}", restore) from None
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise BadInput(f"{file}: a line of its header is no pair of paths", restore) from None
    if not listed:
        raise BadInput(f"{file} is no resolution: its header lists no file", restore)
    if unlisted:
        raise BadInput(f"{file} changes {unlisted[0]}, which its header doesn't list", restore)
    if not text.rstrip().endswith(b"\n" + _LAST_LINE):
        raise BadInput(f"{file} is cut short: its last line isn't `{decode(_LAST_LINE)}`", restore)
