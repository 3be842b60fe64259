"""The report of `migrate`."""

from patchq.model.imports import MigratedQueue, Migration, QueueState
from patchq.report.document import Document, count

_COLOURS = {QueueState.IMPORTED: "green", QueueState.PLANNED: "cyan", QueueState.PRESENT: "dim"}


def migration_document(result: Migration) -> Document:
    document = Document()
    coming = [queue for queue in result.queues if queue.state is not QueueState.FAILED]
    for queue in coming:
        document.add((f"{queue.state:8} ", _COLOURS[queue.state]), _described(queue), wraps=False)
    for queue in result.failed:
        document.add((f"{queue.state:8} ", "red"), (queue.project, "bold"), f": {queue.reason}")
    document.gap()
    verb = "would be" if result.dry_run else "are"
    document.add(f"{len(coming)} of {count(len(result.queues), 'queue')} {verb} in the workspace.")
    if result.dry_run:
        document.add(
            "Nothing was written or fetched. Next: run the same command without ", ("--dry-run", "bold"), "."
        )
        return document
    if result.failed:
        document.add("Run the same command again to try the rest.")
    if coming:
        document.add("Next: ", ("patchq export", "bold"), ", which replaces the original patch files.")
    return document


def _described(queue: MigratedQueue) -> str:
    return (
        f"{queue.project}@{queue.version}: {count(queue.patches, 'patch')} on {queue.base} "
        f"of {queue.upstream}, exported to {queue.out}"
    )
