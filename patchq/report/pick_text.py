"""What a pick needs before it, as terminal text."""

from patchq.model.results import Prerequisites
from patchq.report.page import Page, count


def add_prerequisites(page: Page, needs: Prerequisites) -> None:
    if needs.are_in_vain:
        page.gap()
        page.add(
            "The search found no upstream commits that make it apply. The cause may be a patch of "
            "the series, or a change that only the base has."
        )
    if not needs.commits:
        return
    number = count(len(needs.commits), "upstream commit")
    page.gap()
    if not needs.is_complete:
        page.add(f"The search for prerequisites stopped at its bound of {number}. The chain so far:")
    else:
        page.add(f"{'It came with' if needs.are_taken else 'It applies after'} {number}, oldest first:")
    for commit in needs.commits:
        page.add((commit.id[:12], "yellow"), f" {commit.subject}", indent=2)
    page.add("These are prerequisites of the text alone. A build may need more.")
    if not needs.is_complete:
        page.add("Port the change by hand, or rebase onto a newer base.")
    elif not needs.are_taken:
        page.add("To take them too, run the same command with ", ("--with-deps", "bold"), ".")
