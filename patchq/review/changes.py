"""Pairs the series of two revisions of a workspace, and reviews each pair and the changes to the map."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import asdict, astuple, dataclass, replace
from functools import partial

from patchq.context import Context
from patchq.git.revision_files import Revisions
from patchq.model.errors import BadInput, PatchqError
from patchq.model.project import Project
from patchq.model.review import Note, PatchChange, Review, SeriesReview
from patchq.model.series import Series
from patchq.review.series import SeriesComparison
from patchq.series.sides import read_side
from patchq.upstream.session import Session
from patchq.workspace.contents import Contents
from patchq.workspace.layout import MAP_FILE, SERIES_FOLDER
from patchq.workspace.versions import version_key


@dataclass(frozen=True)
class SeriesPlace:
    """Where a series is found."""

    contents: Contents
    project: str
    version: str


@dataclass(frozen=True)
class Pairing:
    change: PatchChange
    old: SeriesPlace | None
    new: SeriesPlace | None  # for a removed version: the nearest one that remains


def contents_at(revisions: Revisions, commit: str | None) -> Contents:
    return Contents(revisions.files(commit, (MAP_FILE, SERIES_FOLDER)))


def projects_of(contents: Contents) -> Mapping[str, Project] | None:
    """Returns the map's projects, or None if it can't be read. A broken old map must not block its repair."""
    try:
        return contents.map.projects
    except BadInput:
        return None


def review_changes(
    context: Context, old: Contents, new: Contents, old_name: str, new_name: str, *, consulting: bool = True
) -> Review:
    """Reviews every series that differs between two revisions.

    Without `consulting`, no upstream is opened.
    """
    before, after = projects_of(old), new.map.projects
    uncompared = None
    if before is None:
        uncompared = f"{MAP_FILE} can't be read at {old_name}, so every series counts as new."
        map_changes, before = [uncompared], {}
    else:
        map_changes = list(_map_changes(old, new))
    gone = {project.address: name for name, project in before.items() if name not in after}
    formers = {name: name if name in before else gone.pop(one.address, None) for name, one in after.items()}
    couples: list[tuple[str | None, str | None]] = [(former, name) for name, former in formers.items()]
    couples += [(name, None) for name in before if name not in formers.values()]
    reviews = []
    for former, name in couples:
        projects = [*([before[former]] if former else []), *([after[name]] if name else [])]
        review = partial(review_pairing, context, projects=projects, consulting=consulting)
        pairings = list(_pairings(old, former, new, name))
        found = list(map(review, pairings))
        if former and name and (switch := _default_switch(old, former, new, name, pairings)):
            found = with_default_losses(found, review(switch))
        reviews += found
    return Review(old_name, new_name, tuple(reviews), tuple(map_changes), uncompared)


def _map_changes(old: Contents, new: Contents) -> Iterator[str]:
    before, after = old.map.projects, new.map.projects
    yield from (f"The project {name} was removed." for name in before if name not in after)
    for name, project in after.items():
        if name not in before:
            yield f"The project {name} was added, from {project.address}"
        was = _settings(before.get(name) or Project(name, project.url))
        yield from _setting_changes(f"{name}: ", was, _settings(project))
    was, now = (
        {name: ", ".join(members) for name, members in one.map.families.items()} for one in (old, new)
    )
    yield from _setting_changes("The family ", was, now)
    yield from _setting_changes("The sibling of ", old.map.like, new.map.like)


def _settings(project: Project) -> dict[str, str]:
    found = {f"stage {name}": shlex.join(command) for name, command in project.stages.items()}
    rules = (" ".join(filter(None, astuple(rule))) for rule in project.ruled_out)
    if project.ruled_out:
        found["ruled_out"] = "; ".join(rules)
    for key, value in asdict(replace(project, stages={}, ruled_out=())).items():
        if isinstance(value, dict):
            found |= {f"{key}.{inner}": str(text) for inner, text in value.items() if text}
        elif value:
            found[key] = value if isinstance(value, str) else ", ".join(value)
    return found


def _setting_changes(prefix: str, was: Mapping[str, str], now: Mapping[str, str]) -> Iterator[str]:
    for key in {**was, **now}:
        if was.get(key) != now.get(key):
            yield f"{prefix}{key} is now {now.get(key, 'unset')}" + (
                f" (was {was[key]})" if key in was else ""
            )


def is_same(old: SeriesPlace, new: SeriesPlace) -> bool:
    """Says whether the series file and every patch file hold the same bytes."""
    try:
        return len({one.contents.fingerprint(one.project, one.version) for one in (old, new)}) == 1
    except BadInput:
        return False


def _pairings(old: Contents, former: str | None, new: Contents, name: str | None) -> Iterator[Pairing]:
    """Pairs each added, changed or removed version with the version to compare it with."""
    before = (
        {version: SeriesPlace(old, former, version) for version in old.versions(former)} if former else {}
    )
    after = {version: SeriesPlace(new, name, version) for version in new.versions(name)} if name else {}
    deleted = [version for version in before if version not in after]
    replaced = set()
    for version, place in after.items():
        if version in before:
            if not is_same(before[version], place):
                yield Pairing(PatchChange.MODIFIED, before[version], place)
            continue
        named = _rebased_from(place)
        origin = before.get(named) or after.get(named)
        if origin is None or named == version:
            nearest = _nearest(version, deleted or list(before), upwards=False)
            origin = before[nearest] if nearest else None
        replaced.add(origin)
        yield Pairing(PatchChange.ADDED, origin, place)
    for version in deleted:
        if before[version] not in replaced:
            nearest = _nearest(version, list(after), upwards=True)
            yield Pairing(PatchChange.REMOVED, before[version], after[nearest] if nearest else None)


def _default_switch(
    old: Contents, former: str, new: Contents, name: str, pairings: list[Pairing]
) -> Pairing | None:
    """Pairs the two default versions, if they differ and nothing else compares them."""
    was, now = old.default_version(former), new.default_version(name)
    if not (was and now) or was == now or was not in old.versions(former) or now not in new.versions(name):
        return None
    before, after = SeriesPlace(old, former, was), SeriesPlace(new, name, now)
    if any(one.new == after and one.old and is_same(one.old, before) for one in pairings):
        return None
    return Pairing(PatchChange.MODIFIED, before, after)


def _rebased_from(place: SeriesPlace) -> str:
    try:
        return place.contents.series(place.project, place.version).rebased_from or ""
    except BadInput:
        return ""


def _nearest(version: str, others: list[str], *, upwards: bool) -> str | None:
    """Picks the next version in one direction, or else in the other. `others` go from low to high."""
    lower = [other for other in reversed(others) if version_key(other) < version_key(version)]
    higher = [other for other in others if other not in lower]
    return next(iter(higher + lower if upwards else lower + higher), None)


def review_pairing(
    context: Context, pairing: Pairing, projects: list[Project], *, consulting: bool
) -> SeriesReview:
    is_removal = pairing.change is PatchChange.REMOVED
    own, other = (pairing.old, pairing.new) if is_removal else (pairing.new, pairing.old)
    assert own
    is_elsewhere = other and (other.project, other.version) != (own.project, own.version)
    heading = SeriesReview(
        own.project, own.version, pairing.change, other.version if other and is_elsewhere else None
    )
    found: dict[SeriesPlace, Series] = {}
    warnings = []
    for place in filter(None, (pairing.old, pairing.new)):
        try:
            found[place] = place.contents.series(place.project, place.version)
        except BadInput as error:
            age = "old" if place is pairing.old else "new"
            warnings.append(f"The {age} series can't be read, so nothing was compared: {error.message}.")
            if place is pairing.old:
                heading = replace(heading, uncompared=warnings[-1])
    if own not in found:
        return replace(heading, warnings=tuple(warnings))

    def run(session: Session, failure: PatchqError | None = None) -> SeriesReview:
        online = consulting and not failure
        old, new = (
            read_side(place.contents, session, found[place], fetching=online)
            if place and place in found
            else None
            for place in (pairing.old, pairing.new)
        )
        involved = projects or [side.project for side in (old, new) if side]
        comparison = SeriesComparison(old, new, involved, context.settings.forges)
        if online:
            comparison.consult(context, session)
        elif failure:
            comparison.warn_text_only(failure)
        return replace(
            heading,
            old_base=old.series.base if old else None,
            new_base=new.series.base if new and not is_removal else None,
            compare_url=None if is_removal else comparison.compare_link(),
            patches=comparison.retired() if is_removal else comparison.patches(),
            warnings=(*warnings, *comparison.warnings),
            gaps=() if is_removal else comparison.gaps,
        )

    try:
        return context.run(run)
    except PatchqError as error:
        return context.run(partial(run, failure=error))


def with_default_losses(reviews: list[SeriesReview], switch: SeriesReview) -> list[SeriesReview]:
    """Notes the patches that builds lose because another version became the default.

    `switch` compares the old default with the new one. Its `lost` notes are added to the new one's review.
    """
    own = next((review for review in reviews if review.version == switch.version), None)
    patches = {patch.name: patch for patch in own.patches} if own else {}
    lead = f"The default version changes from {switch.compared_with} to {switch.version}."
    losses = {}
    for patch in switch.patches:
        shown = patches.get(patch.name) or replace(patch, notes=())
        lost = [Note("lost", f"{lead} {note.text}") for note in patch.notes if note.kind == "lost"]
        if lost and not any(note.kind == "lost" for note in shown.notes):
            losses[patch.name] = replace(shown, notes=(*lost, *shown.notes))
    if not (losses or switch.uncompared):
        return reviews
    if own is None:
        return [*reviews, replace(switch, patches=tuple(losses.values()))]
    merged = replace(
        own,
        patches=(*(losses.pop(patch.name, patch) for patch in own.patches), *losses.values()),
        warnings=tuple(dict.fromkeys((*own.warnings, *switch.warnings))),
        uncompared=own.uncompared or switch.uncompared,
    )
    return [merged if review is own else review for review in reviews]
