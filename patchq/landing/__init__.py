"""What upstream did with each hunk: landings, edits, reverts and look-alikes."""
