"""What builds lose when another version becomes the default, which may change no series' files."""

from dataclasses import replace

from patchq.model.review import Note, SeriesReview


def with_default_losses(reviews: list[SeriesReview], switch: SeriesReview) -> list[SeriesReview]:
    """Adds the `lost` notes of `switch`, which compares the two defaults, to the new default's review."""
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
