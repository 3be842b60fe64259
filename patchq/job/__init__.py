"""Replays that may stop and wait for a person."""
