"""Failures that a user can understand and act on."""


class PatchqError(Exception):
    """A failure with its cause in `message` and the next step in `hint`."""

    exit_code = 3

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class ActionNeeded(PatchqError):
    """A person must act: a conflict, a decision or a failed check."""

    exit_code = 1


class BadInput(PatchqError):
    """Bad usage, or a file, name or ref that can't be used."""

    exit_code = 2


class ExternalFailure(PatchqError):
    """Git, the network, a forge or the disk failed."""

    exit_code = 3
