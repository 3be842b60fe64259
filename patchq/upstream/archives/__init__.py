"""Release archives as an upstream. It has snapshots, and may have a history."""
