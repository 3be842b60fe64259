"""One file for each kind of suggestion. Each has `suggest(clash, trees) -> SuggestedEdit | None`."""
