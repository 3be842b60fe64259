"""A migration's outcome, as terminal text and as JSON."""

from dataclasses import asdict

from patchq.model.imports import MigratedQueue, Migration, QueueState
from patchq.report.page import Page, count

_COLOURS = {QueueState.IMPORTED: "green", QueueState.PLANNED: "cyan", QueueState.PRESENT: "dim"}


def migration_data(result: Migration) -> dict[str, object]:
    return asdict(result)


def migration_text(result: Migration) -> Page:
    page = Page()
    coming = [queue for queue in result.queues if queue.state is not QueueState.FAILED]
    for queue in coming:
        page.add((f"{queue.state:8} ", _COLOURS[queue.state]), _described(queue), wraps=False)
    for queue in result.failed:
        page.add((f"{queue.state:8} ", "red"), (queue.project, "bold"), f": {queue.reason}")
    page.gap()
    verb = "would be" if result.dry_run else "are"
    page.add(f"{len(coming)} of {count(len(result.queues), 'queue')} {verb} in the workspace.")
    if result.dry_run:
        page.add(
            "Nothing was written or fetched. Next: run the same command without ", ("--dry-run", "bold"), "."
        )
        return page
    if result.failed:
        page.add("Run the same command again to try the rest.")
    if coming:
        page.add("Next: ", ("patchq export", "bold"), ", which replaces the original patch files.")
    return page


def _described(queue: MigratedQueue) -> str:
    return (
        f"{queue.project}@{queue.version}: {count(queue.patches, 'patch')} on {queue.base} "
        f"of {queue.upstream}, exported to {queue.out}"
    )
