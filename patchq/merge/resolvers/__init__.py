"""One kind of suggestion to a file. Each has `propose(clash, trees) -> Proposal | None`."""
