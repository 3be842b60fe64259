"""The map and series files, written all or nothing, with a lock and an undo log."""
