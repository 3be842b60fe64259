"""Finds the release that a bump goes to, which is also what `--onto latest` means.

The series' own base shows how this product's releases are named. Of the higher tags with such a name, the
highest one wins that the history shows to be a step forward. In doubt, it raises `UnclearRelease`.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from patchq.git.history import ancestors, commit_times, have_common_ancestor, is_ancestor
from patchq.git.transport import Unreachable
from patchq.model.errors import BadInput, NoArchive, NoReleaseList, UnclearRelease
from patchq.model.project import Project
from patchq.model.series import Base
from patchq.upstream.base import LATEST, Upstream
from patchq.upstream.base_tree import upstream_of
from patchq.upstream.release_names import (
    Release,
    by_form,
    continues,
    family_of_archive,
    finished,
    is_tracked,
    parse_all,
)
from patchq.upstream.session import Session
from patchq.workspace.layout import MAP_FILE

_MOST_ARCHIVES_TRIED = 10
_GIVEN_UP_AFTER = 365 * 24 * 3600  # seconds for which only another form was tagged


class Choice(NamedTuple):
    ref: str
    is_newer: bool  # False: the series is on this release, or past it
    reason: str


class _Obstacle(Enum):
    """Why a tag with a higher number is no step forward."""

    ANCESTOR = "the base has it already"
    UNRELATED = "it shares no history with the base"
    OLDER = "it is older than the base's release line"
    LACKS_BASE = "it lacks the base's commit"


def latest_release(
    session: Session,
    project: Project,
    base: Base | None,
    *,
    moved: bool,
    among: Collection[str] | None = None,
) -> Choice:
    """`base` is where the series is now. `among` limits the choice to the releases that a group shares."""
    if project.archive and not moved:
        return _latest_archive(session, project, base, among)
    upstream = upstream_of(session, project, moved=moved)
    if base and (base.moved != moved or base.sha256):
        base = None  # it is in another repository, and says nothing about this one
    if not project.track and among is None and upstream.has_ref(LATEST):
        if base is None or _is_ahead(upstream, LATEST, base):
            return Choice(LATEST, True, "upstream's own tag or branch of that name")
        if base.ref == LATEST:
            return Choice(LATEST, False, "upstream's own tag or branch of that name")
    return _Tags(upstream, project, base).choose(among)


def release_names(session: Session, project: Project, base: Base) -> set[str]:
    """Names everything that `latest_release` could choose, and more. It fetches no commit."""
    if project.archive and not base.moved:
        return {*_archive_versions(session, project, base), base.ref}
    return set(_tags_of(upstream_of(session, project, moved=base.moved), project))


def _is_ahead(upstream: Upstream, ref: str, base: Base) -> bool:
    upstream.need_commit(base.commit)
    return not is_ancestor(upstream.store, upstream.resolve(ref), base.commit)


def _tags_of(upstream: Upstream, project: Project) -> dict[str, str]:
    if upstream.offline and not upstream.is_local:  # the cache has only the tags that were once needed
        raise Unreachable(
            f"the latest release of {project.name} can't be known offline",
            "Name a ref with --onto, or run it without --offline.",
        )
    return upstream.tags()


def _hint(project: Project) -> str:
    return f"Name a ref with --onto, or give {project.name} a `track` or a `pin` in {MAP_FILE}."


def _no_release(project: Project) -> BadInput:
    if project.track:
        globs = ", ".join(project.track)
        return BadInput(f"{project.address} has no release that matches `track: {globs}`", _hint(project))
    return NoReleaseList(f"{project.address} has no release", _hint(project))


def _names_some(track: Sequence[str]) -> bool:
    """Says whether `track` names the tags to follow, and doesn't just exclude some."""
    return any(not glob.startswith("!") for glob in track)


class _Tags:
    """The tags of one repository, as seen from a series' base."""

    def __init__(self, upstream: Upstream, project: Project, base: Base | None) -> None:
        self._upstream, self._store, self._project, self._base = upstream, upstream.store, project, base
        self._commits = _tags_of(upstream, project)
        self._all = parse_all(self._commits)
        self._tracked = [one for one in self._all if is_tracked(one.name, project.track)]
        self._times: dict[str, int] = {}
        if base:
            upstream.need_commit(base.commit)

    def choose(self, among: Collection[str] | None) -> Choice:
        anchor = self._anchor()
        if _names_some(self._project.track):
            family, what = self._tracked, "that `track` matches"
        elif anchor:
            family = [one for one in self._tracked if one.form == anchor.form]
            what = f"named like {anchor.name}"
            if self._base and anchor.name != self._base.ref:
                what += ", the nearest to the base"
        else:
            family, what = self._newest_family(), "of those that upstream tags now"
        if anchor and all(one.form != anchor.form for one in family):
            anchor = None  # `track` leads to another product, whose numbers can't be compared
        releases = self._finished(family, anchor)
        if not releases and not anchor:
            raise _no_release(self._project)
        if among is not None:
            releases = [one for one in releases if one.name in among]
            what += " that the whole group has"

        higher = [one for one in releases if anchor is None or one.version > anchor.version]
        chosen, passed_over = self._first_step_forward(higher, anchor)
        last = chosen or anchor or next(iter(releases), None)
        if last is None:
            raise _no_release(self._project)
        if among is None and not _names_some(self._project.track):
            self._look_at_other_forms(last)
        if chosen:
            return Choice(chosen.name, True, "; ".join([f"the highest release {what}", *passed_over]))
        if passed_over:
            self._upstream.events.note(f"{self._project.name} stays where it is: {'; '.join(passed_over)}")
        reached = next((one for one in releases if one not in higher), last)
        return Choice(reached.name, False, "; ".join([f"there is no newer release {what}", *passed_over]))

    def _first_step_forward(
        self, higher: Sequence[Release], anchor: Release | None
    ) -> tuple[Release | None, list[str]]:
        """Gives the highest release that has no obstacle, and remarks on the first few that have one."""
        obstacles: dict[Release, _Obstacle] = {}
        chosen = None
        for release in higher:
            obstacle = self._obstacle(release, anchor)
            if obstacle is None:
                chosen = release
                break
            obstacles[release] = obstacle
        if chosen is None and self._base:
            unrelated = [one for one, obstacle in obstacles.items() if obstacle is _Obstacle.UNRELATED]
            if recent := [one for one in unrelated if self._time(one) >= self._time_of(self._base.commit)]:
                raise self._unclear(recent[:3], "the newer tags share no history with the base")
        return chosen, [f"not {one.name}, as {why.value}" for one, why in list(obstacles.items())[:3]]

    def _obstacle(self, release: Release, anchor: Release | None) -> _Obstacle | None:
        if self._base is None:
            return None
        base, commit = self._base.commit, self._commit(release)
        if is_ancestor(self._store, base, commit):  # a new tag on the very same commit counts too
            return None
        if is_ancestor(self._store, commit, base):
            return _Obstacle.ANCESTOR
        if not self._store.shallow and not have_common_ancestor(self._store, base, commit):
            return _Obstacle.UNRELATED
        if anchor and (anchor.name == self._base.ref or self._commits[anchor.name] == base):
            return _Obstacle.OLDER if self._time(release) < self._line_began(anchor) else None
        # The base is between releases. A fix release of an earlier branch would take work away from it.
        if self._time(release) < self._time_of(base) or (anchor and release.parts[:2] == anchor.parts[:2]):
            return _Obstacle.LACKS_BASE
        return None

    def _line_began(self, anchor: Release) -> int:
        """The time of 2.2.0 for 2.2.11. That fix release may well be younger than 2.4.0."""
        family = [one for one in self._all if one.form == anchor.form and not one.is_prerelease]
        has_next_major = any(one.parts[0] == anchor.parts[0] + 1 for one in family)
        length = 1 if len(anchor.parts) == 2 and has_next_major else 2
        line = [one for one in family if one.parts[:length] == anchor.parts[:length]]
        return min(self._time(one) for one in (anchor, *line[-1:]))

    def _finished(self, family: Sequence[Release], anchor: Release | None) -> list[Release]:
        """Adds a release such as 3.3a, if it came after 3.3. Before 3.3, the letter would mean an alpha."""
        releases = set(finished(family, anchor))
        plain = {one.name: one for one in releases if anchor and one.version >= anchor.version}
        for one in family:
            earlier = plain.get(one.name[:-1]) if one.has_letter else None
            if earlier and is_ancestor(self._store, self._commit(earlier), self._commit(one)):
                releases.add(one)
        return [one for one in family if one in releases]

    def _anchor(self) -> Release | None:
        """Gives the base's own tag, or else the release that is nearest to it."""
        if self._base is None:
            return None
        own = next((one for one in self._all if one.name == self._base.ref), None)
        if own and finished([one for one in self._all if one.form == own.form], own):
            return own
        releases = [one for family in self._families() for one in family]
        at_commit: dict[str, Release] = {}
        for one in releases:
            at_commit.setdefault(self._commits[one.name], one)
        history = ancestors(self._store, self._base.commit)
        nearest = next((at_commit[commit] for commit in history if commit in at_commit), None)
        if nearest and self._commits[nearest.name] == self._base.commit:
            return nearest
        # Many projects tag on release branches, so the nearest ancestor may be of a form given up long ago.
        self._load_times(releases)
        earlier = [one for one in releases if self._time(one) < self._time_of(self._base.commit)]
        recent = max(earlier, key=self._time, default=None)
        if nearest is None or recent is None:
            return nearest or recent
        last_use = max(self._time(one) for one in releases if one.form == nearest.form)
        has_ended = last_use < min(self._time(one) for one in releases if one.form == recent.form)
        return recent if has_ended and "/" not in recent.prefix else nearest

    def _families(self) -> list[list[Release]]:
        """Gives the releases of each form. The form that is most likely the main product's comes first."""
        families = []
        for family in by_form(self._tracked):
            # A number with letters after it, as in `ci-64929a1`, is mostly the start of a commit id.
            releases = [one for one in finished(family, None) if len(one.parts) > 1 or len(one.suffix) < 2]
            # A lone `build-7` or `gcc3_legacy` is a bookmark, and no scheme.
            if len(releases) > 1 or any(len(one.parts) > 1 or not one.product for one in releases):
                families.append(releases)
        return sorted(families, key=lambda family: ("/" in family[0].prefix, -len(family)))

    def _newest_family(self) -> list[Release]:
        """With no release to start from, follows the form that was tagged last."""
        families = self._families()
        families = [one for one in families if "/" not in one[0].prefix] or families
        self._load_times(family[0] for family in families)
        families = [one for one in families if self._obstacle(one[0], None) is None] or families
        if self._base and len(families) > 1 and self._obstacle(families[0][0], None) is None:
            raise self._unclear([family[0] for family in families], "its releases are named in several ways")
        return max(families, key=lambda family: self._time(family[0]), default=[])

    def _look_at_other_forms(self, last: Release) -> None:
        """Upstream may have renamed its tags. Then the highest of the old form isn't the newest release."""
        others = [
            family
            for family in self._families()
            if family[0].form != last.form and (len(family[0].parts) > 1 or family[0].is_date)
        ]
        self._load_times(family[0] for family in others)
        commit = self._commit(last)
        newer = [family for family in others if self._is_after(family[0], last)]
        for family in newer:
            takes_over = continues(family, last) and not is_ancestor(
                self._store, self._commit(family[-1]), commit
            )
            outlives = len(family) > 1 and self._time(family[0]) > self._time(last) + _GIVEN_UP_AFTER
            if takes_over or (outlives and "/" not in family[0].prefix + last.prefix):
                raise self._unclear([last, family[0]], "upstream seems to have renamed its tags")
        if newer:
            names = ", ".join(family[0].name for family in newer[:3])
            self._upstream.events.note(
                f"{self._project.name} has tags of another form that are newer than {last.name}: {names}. "
                "To follow those, set its `track`"
            )

    def _is_after(self, release: Release, other: Release) -> bool:
        if self._time(release) != self._time(other):
            return self._time(release) > self._time(other)
        return not is_ancestor(self._store, self._commit(release), self._commit(other))

    def _unclear(self, candidates: Sequence[Release], why: str) -> UnclearRelease:
        names = " or ".join(one.name for one in candidates)
        return UnclearRelease(
            f"can't tell the newest release of {self._project.name}: {why}. It may be {names}",
            _hint(self._project),
        )

    def _commit(self, release: Release) -> str:
        self._upstream.need_tagged([self._commits[release.name]])
        return self._commits[release.name]

    def _load_times(self, releases: Iterable[Release]) -> None:
        """Fetches and reads many at once."""
        commits = {self._commits[one.name] for one in releases} - self._times.keys()
        self._upstream.need_tagged(commits)
        self._times |= dict.fromkeys(commits, 0) | commit_times(self._store, commits)

    def _time(self, release: Release) -> int:
        self._load_times([release])
        return self._times[self._commits[release.name]]

    def _time_of(self, commit: str) -> int:
        if commit not in self._times:
            self._times |= commit_times(self._store, [commit])
        return self._times[commit]


def _latest_archive(
    session: Session, project: Project, base: Base | None, among: Collection[str] | None
) -> Choice:
    """A tag is often there before its archive, so this takes the highest release that can be fetched."""
    now = Release.parse(base.ref) if base and base.sha256 else None
    versions = [one for one in _archive_versions(session, project, base) if among is None or one in among]
    if not versions and not now:
        raise _no_release(project)
    missing: list[str] = []
    for release in parse_all(versions)[:_MOST_ARCHIVES_TRIED]:
        if now and release.version <= now.version:
            break
        try:
            session.open_archives(project).release(release.name)
        except NoArchive:
            missing.append(release.name)
        else:
            reason = "the highest release that has an archive"
            return Choice(release.name, True, "; ".join([reason, *_without_archive(missing)]))
    if now is None or len(missing) == _MOST_ARCHIVES_TRIED:
        raise BadInput(f"{project.name} has no archive for {', '.join(missing)}", "Check its `archive`.")
    if missing:
        session.events.note(f"{project.name} has no archive yet for {', '.join(missing)}")
    return Choice(now.name, False, "; ".join(["there is no newer archive", *_without_archive(missing)]))


def _without_archive(versions: Sequence[str]) -> Iterator[str]:
    return (f"not {version}, as it has no archive" for version in versions[:3])


def _archive_versions(session: Session, project: Project, base: Base | None) -> list[str]:
    """Lists the releases that may have an archive: the files on this machine, or else the tags."""
    archives = session.open_archives(project)
    now = Release.parse(base.ref) if base and base.sha256 else None
    if not archives.snapshots.is_remote:
        track = [*project.track, *map(_without_prefix, project.track)]
        files = parse_all(name for name in archives.versions() if is_tracked(name, track))
        return [one.name for one in finished([one for one in files if not now or one.form == now.form], now)]
    if not project.url:
        raise NoReleaseList(
            f"{project.name} has an `archive` and no `url`, so its releases can't be listed",
            f"Name a version with --onto, or give it the `url` of its git repository in {MAP_FILE}.",
        )
    excluded = [glob for glob in project.track if glob.startswith("!")]
    tags = [
        one
        for one in parse_all(_tags_of(session.open(project.url), project))
        if all(is_tracked(name, excluded) for name in (one.name, one.number + one.suffix))
        and any(is_tracked(name, project.track) for name in (one.name, one.number + one.suffix))
    ]
    if not _names_some(project.track):
        tags = family_of_archive(tags, project.archive or "", now)
    own = next((one for one in tags if now and one.version == now.version), None)
    style = now or Release("0.0", "", "0.0", "")
    return [one.spelled_like(style) for one in finished(tags, own)]


def _without_prefix(glob: str) -> str:
    """An archive's version has lost its tag's prefix, which a glob of `track` may still have."""
    if glob.startswith("!"):
        return re.sub(r"^![^\d*?\[]+(?=\d)", "!", glob)  # `!gui-*` must not become `!*`
    return re.sub(r"^[^\d*?\[]+", "", glob)
