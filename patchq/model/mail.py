"""A patch's text, taken apart."""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Message:
    """Everything about a patch but its diff. What the source didn't say is an empty string."""

    subject: str
    body: str = ""  # LF line ends, no blank lines around it
    author_name: str = ""
    author_email: str = ""
    date: str = ""  # RFC 2822

    @property
    def author(self) -> str:
        return f"{self.author_name} <{self.author_email}>" if self.author_email else self.author_name

    @property
    def text(self) -> str:
        """The commit message."""
        return f"{self.subject}\n\n{self.body}\n" if self.body else f"{self.subject}\n"


class PatchText(NamedTuple):
    message: Message
    diff: bytes  # what `git apply -p1` takes
    line_ends_lost: bool = False  # the file was converted to CRLF, which hid its targets' own line ends
