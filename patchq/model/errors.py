"""Failures that a user can understand and act on."""

from collections.abc import Iterator
from contextlib import contextmanager

from patchq.model.commands import Command


class PatchqError(Exception):
    """A failure with its cause in `message` and the next step in `hint`.

    Each `$COMMAND` in the hint stands for the next of `commands`.
    """

    exit_code = 3

    def __init__(self, message: str, hint: str = "", *commands: Command) -> None:
        super().__init__(message)
        self.message = message
        self.commands = commands
        lead, *rest = hint.split("$COMMAND", len(commands))
        self.hint = lead + "".join(f"{command}{text}" for command, text in zip(commands, rest, strict=True))


class ActionNeeded(PatchqError):
    """A person must act: a conflict, a decision or a failed check."""

    exit_code = 1


class BadInput(PatchqError):
    """Bad usage, or a file, name or ref that can't be used."""

    exit_code = 2


class ExternalFailure(PatchqError):
    """Git, the network, a forge or the disk failed."""

    exit_code = 3


class FileProblem(BadInput):
    """Bad input at one line of a file. `place` says how the message spells those two."""

    def __init__(
        self, path: str, line: int, problem: str, hint: str = "", *, place: str = "{path}:{line}"
    ) -> None:
        super().__init__(f"{place.format(path=path, line=line)}: {problem}", hint or "Correct that line.")
        self.path, self.line, self.problem = path, line, problem


class NoArchive(BadInput):
    """A version has no release archive, or none yet."""


class NoReleaseList(BadInput):
    """A project has no releases that patchq could choose from."""


class UnclearRelease(ActionNeeded):
    """Several tags could be a project's newest release."""


def os_failure(error: OSError) -> ExternalFailure:
    place = f": {error.filename}" if error.filename else ""
    return ExternalFailure(
        f"{error.strerror or error}{place}", "Check disk space and permissions, and try again."
    )


@contextmanager
def os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise os_failure(error) from error
