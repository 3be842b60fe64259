"""A diff's hunks against the files that they are meant for."""

from patchq.patch.apply import apply_exactly
from patchq.patch.diagnosis import ambiguous_hunks, explain_failure
from patchq.patch.line_ends import restore_line_ends

__all__ = ["ambiguous_hunks", "apply_exactly", "explain_failure", "restore_line_ends"]
