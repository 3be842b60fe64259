"""How long work talks to whoever started it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Events:
    """A silent listener. The command line overrides each method to use the terminal."""

    def note(self, text: str) -> None:
        """Tells of a choice made for the user, such as the version taken."""

    def warn(self, text: str) -> None:
        """Tells of something that may need attention but stops nothing."""

    def confirm(self, question: str) -> bool | None:
        """Asks a yes-or-no question. None means that nobody is there to answer."""
        return None

    @contextmanager
    def task(self, title: str) -> Iterator[Callable[[str], None]]:
        """Brackets slow work, and yields a function that takes its latest progress text."""
        yield lambda _detail: None
