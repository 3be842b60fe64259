"""`rebase`, `pick` and `copy`: replays that may stop and wait for a person."""
