"""`patchq move`: changes a patch's position in its series."""

from patchq.context import Context
from patchq.model.commands import Command
from patchq.model.edits import Moved
from patchq.model.errors import BadInput
from patchq.series.rearranging import rearrange, rewritten_details
from patchq.series.writing import changing


def move(
    context: Context,
    project_name: str,
    name: str,
    version: str | None,
    *,
    before: str | None = None,
    after: str | None = None,
    position: int | None = None,
) -> Moved:
    if sum(place is not None for place in (before, after, position)) != 1:
        raise BadInput("move needs one place", "Give --before PATCH, --after PATCH or --to POSITION.")
    with changing(context, project_name, version) as (project, series):
        entry = series.find(name)
        order = [other for other in series.patches if other != entry]
        if position is None:
            anchor = series.find(before or after or "")
            if anchor == entry:
                raise BadInput(f"{entry.name} can't move next to itself", "Name another patch.")
            position = order.index(anchor) + (1 if before else 2)
        if not 1 <= position <= len(series.patches):
            raise BadInput(f"{series.label} has no position {position}", f"Give 1 to {len(series.patches)}.")
        order.insert(position - 1, entry)
        ranks = [project.stage_order.index(other.stage) for other in order]
        if max(ranks[:position]) > ranks[position - 1] or min(ranks[position - 1 :]) < ranks[position - 1]:
            raise BadInput(
                f"{entry.name} belongs to stage {entry.stage}, and that place doesn't",
                "Change its stage with `$COMMAND`.",
                Command("set", project.name, entry.name, "--stage", "STAGE"),
            )
        rewritten = context.run(
            lambda session: rearrange(context, session, project, series, order, f"move {entry.name}")
        )
    return Moved(
        f"Moved {entry.name} to position {position} of {series.label}.",
        rewritten_details(rewritten),
        project=project.name,
        version=series.version,
        rewritten=tuple(rewritten),
        patch=entry.name,
        old_position=series.patches.index(entry) + 1,
        new_position=position,
    )
