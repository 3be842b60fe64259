"""`Events`: how a command reports notes, warnings and progress, and asks a question."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Events:
    """A silent listener. The command line overrides each method to use the terminal."""

    def note(self, text: str) -> None:
        """Reports a choice that was made for the user, such as the version."""

    def warn(self, text: str) -> None:
        """Reports something that may need attention, but doesn't stop the command."""

    def confirm(self, question: str) -> bool | None:
        """Asks a yes-or-no question. None means that nobody is there to answer."""
        return None

    @contextmanager
    def task(self, title: str) -> Iterator[Callable[[str], None]]:
        """Wraps slow work. It yields a function that takes the latest progress text."""
        yield lambda _detail: None
