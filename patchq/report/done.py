"""The report of a command that only changes something, such as `drop` or `save`."""

from patchq.model.results import Done
from patchq.report.document import Document


def done_document(done: Done) -> Document:
    document = Document()
    document.add(done.summary)
    for detail in done.details:
        document.add(detail, indent=2)
    if done.next_step:
        document.add("Next: ", (done.next_step, "bold"), wraps=False)
    return document
