"""The ways a forge fails that a caller may want to tell apart."""

from patchq.model.errors import ExternalFailure


class Refused(ExternalFailure):
    """The forge understood the request and did not carry it out."""

    def __init__(self, status: int, message: str, hint: str) -> None:
        super().__init__(message, hint)
        self.status = status


class Unavailable(ExternalFailure):
    """No answer, or a server error. A write may or may not have happened."""


class RateLimited(ExternalFailure):
    """The forge wants a longer pause than patchq waits for."""
