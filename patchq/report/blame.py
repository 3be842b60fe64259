"""The report of `blame`."""

from dataclasses import asdict

from patchq.model.listing import Blame
from patchq.report.document import Document

_NO_PATCH = "(no patch)"


def blame_data(blame: Blame) -> dict[str, object]:
    return asdict(blame)


def blame_document(blame: Blame) -> Document:
    document = Document()
    if not blame.lines:
        document.add(f"No patch of {blame.project}@{blame.version} wrote a line of {blame.path}.")
        return document
    name_width = max(len(one.patch or _NO_PATCH) for one in blame.lines)
    number_width = len(str(blame.lines[-1].line))
    for one in blame.lines:
        name, number = (one.patch or _NO_PATCH).ljust(name_width), str(one.line).rjust(number_width)
        document.add((name, "name"), (f"  {number}  ", "dim"), one.text.expandtabs(), wraps=False)
    return document
