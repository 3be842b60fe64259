"""The report model: what a report says, in no particular format.

A `Document` is a list of blocks, and every format renders the same blocks. To add a section to a
report, add a heading and its blocks in the function that builds that report.

Subjects, paths and messages come from other people. They are stored here as they are, and each
renderer escapes them.
"""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from patchq.model.commands import Command

SHORT_ID = 12  # how many digits of a commit id a person is shown

# Terminal controls, the marks that reorder text, and bytes that weren't UTF-8.
_UNSAFE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spells out each unsafe character as an escape, such as `\\x1b`."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1].replace("udc", "x"), text)


def safe_url(url: str | None) -> str | None:
    """Returns a web address, quoted so that it can't end a link. Any other kind of address gives None."""
    from urllib.parse import quote

    if not url or len(url) > 2_000 or not re.match(r"https?://\w", url):
        return None
    return quote(url, safe="/:?#=%+,;~", errors="replace")


def count(number: int, thing: str) -> str:
    """Returns "1 patch" or "2 patches"."""
    if number == 1 or thing.endswith("s"):
        return f"{number} {thing}"
    return f"{number} {thing}es" if thing.endswith("ch") else f"{number} {thing}s"


class Part(NamedTuple):
    """A piece of a line.

    `style` is "bold", "dim", a colour such as "red", or one of three kinds of code: "code" for a name or a
    path, "name" for one that a terminal shows in bold, and "commit" for a full commit id, which only CSV
    shows in full.
    """

    text: str
    style: str = ""
    url: str | None = None  # a terminal shows none, so a line that needs it must also spell it out
    is_badge: bool = False  # a verdict or a state

    @property
    def shown(self) -> str:
        return self.text[:SHORT_ID] if self.style == "commit" else self.text

    @property
    def is_code(self) -> bool:
        return self.style in ("code", "name", "commit")


AnyPart = str | tuple[str, str] | Part  # a pair is the text and its style


def _parts(given: Sequence[AnyPart]) -> tuple[Part, ...]:
    return tuple(Part(one) if isinstance(one, str) else Part(*one) for one in given)


class Only(Enum):
    """Limits a block to some formats. Use it for layout, and never to keep a fact from a format."""

    TERMINAL = auto()
    PAGES = auto()  # Markdown, HTML and CSV


class Comparison(NamedTuple):
    """A patch's hunk, and the code that upstream has in its place."""

    hunk: str
    code: str
    code_title: str


class Line(NamedTuple):
    """A paragraph. One with no parts is a blank line in a terminal."""

    parts: tuple[Part, ...]
    indent: int = 0
    wraps: bool = True
    only: Only | None = None
    comparisons: tuple[Comparison, ...] = ()  # HTML folds these under the line. `show` has them as text.


class Heading(NamedTuple):
    parts: tuple[Part, ...]
    level: int  # 1 is the report's title
    anchor: str | None = None  # in HTML, the link "#ANCHOR" leads here
    only: Only | None = None
    starts_card: bool = False  # HTML draws a box up to the next heading; the contents leave it out


class Notice(NamedTuple):
    """Something that the reader must not miss."""

    parts: tuple[Part, ...]
    is_grave: bool = False
    only: Only | None = None


class ShellCommand(NamedTuple):
    """A command to copy, after a remark that says when to run it."""

    command: str
    remark: str = ""
    only: Only | None = None


class Diff(NamedTuple):
    """A diff, or other lines that must be shown exactly. Markdown and HTML fold it under its title."""

    text: str
    title: str
    indent: int = 0
    only: Only | None = None
    is_source: bool = False  # its lines have no `+` or `-` in front
    follows_title: bool = False  # the line before it says what it is, so HTML folds it under that line


class InTerminal(Enum):
    """Where a terminal puts a column. It is too narrow for a real table."""

    FIRST_LINE = auto()
    BELOW = auto()
    NOWHERE = auto()


class Column(NamedTuple):
    key: str  # its name in CSV
    heading: str | None  # its name in Markdown and HTML; None for a column that only a spreadsheet needs
    in_terminal: InTerminal = InTerminal.NOWHERE
    order: int = 50  # Markdown, HTML and the terminal sort columns by this. CSV keeps the declared order.
    small_print: str | None = None  # HTML gives it no column, and puts it under the name after these words


class Group(NamedTuple):
    """A heading within a table."""

    heading: str = ""
    is_urgent: bool = False  # these rows are the last to be cut from Markdown that is too long
    is_routine: bool = False  # HTML folds these rows. Text and Markdown leave them to the report's counts.
    in_terminal: bool = True  # False: a terminal lists these rows first, with no heading
    as_cards: bool = False  # Markdown and HTML give each row a section, since a table's cell is too small
    anchor: str | None = None


class Row(NamedTuple):
    cells: dict[str, "Document"]  # by the column's key; every table has the column "name"
    group: Group
    anchor: str | None = None  # in HTML, the link "#ANCHOR" leads here


class Table(NamedTuple):
    """Rows in their natural order, which CSV keeps. The other formats sort them into `groups`."""

    columns: Sequence[Column]
    rows: Sequence[Row]
    groups: Sequence[Group]
    as_cards: bool = False  # HTML gives each row a card, which suits rows that have diffs
    only: Only | None = None
    indent: int = 2  # in a terminal

    def grouped(self) -> Iterator[tuple[Group, list[Row]]]:
        for group in self.groups:
            if rows := [row for row in self.rows if row.group == group]:
                yield group, rows

    def page_columns(self, rows: Sequence[Row]) -> list[Column]:
        """Returns the columns for Markdown and HTML, without those that are empty in all these rows."""
        filled = (one for one in self.columns if any(row.cells[one.key].blocks for row in rows))
        return sorted((one for one in filled if one.heading), key=lambda one: one.order)


class SeriesProgress(NamedTuple):
    project: str
    version: str
    counts: tuple[int, int, int] | None  # as in `PROGRESS_STATES`; None if the series wasn't judged
    size: int  # the patches that it has now
    need_work: int


class Progress(NamedTuple):
    """A chart of how far each series is from being empty."""

    series: Sequence[SeriesProgress]
    only: Only | None = None

    @property
    def totals(self) -> dict[str, int]:
        judged = [one.counts for one in self.series if one.counts]
        return {state: sum(counts[n] for counts in judged) for n, state in enumerate(PROGRESS_STATES)}


PROGRESS_STATES = ("carried", "submitted", "landed")

Block = Line | Heading | Notice | ShellCommand | Diff | Table | Progress


class Document:
    """A report, or one cell of a table."""

    def __init__(self, *, sheet: Sequence[Column] = (), full_report: str = "--format html") -> None:
        self.blocks: list[Block] = []
        self.warnings: list[str] = []  # the command line prints these on standard error
        self.sheet = sheet  # CSV has the rows of every table that has these columns
        self.full_report = full_report  # what to run when the Markdown had to be cut

    def add(self, *parts: AnyPart, indent: int = 0, wraps: bool = True, only: Only | None = None) -> None:
        self.blocks.append(Line(_parts(parts), indent, wraps, only))

    def gap(self) -> None:
        """Adds a blank line. A terminal never shows two in a row, or one at the top."""
        self.add()

    def heading(
        self,
        *parts: AnyPart,
        level: int = 2,
        anchor: str | None = None,
        only: Only | None = None,
        starts_card: bool = False,
    ) -> None:
        self.blocks.append(Heading(_parts(parts), level, anchor, only, starts_card))

    def notice(self, *parts: AnyPart, is_grave: bool = False, only: Only | None = None) -> None:
        self.blocks.append(Notice(_parts(parts), is_grave, only))

    def warn(self, text: str, *, is_grave: bool = True) -> None:
        """Adds a warning. It goes to standard error, and also into Markdown and HTML."""
        self.warnings.append(text)
        self.notice(text, is_grave=is_grave, only=Only.PAGES)

    def command(self, command: Command | str, remark: str = "") -> None:
        self.blocks.append(ShellCommand(str(command), remark))

    def diff(
        self, text: str, title: str, *, indent: int = 0, only: Only | None = None, follows_title: bool = False
    ) -> None:
        if text:
            self.blocks.append(
                Diff(text.removesuffix("\n"), title, indent, only, follows_title=follows_title)
            )

    def source(
        self, text: str, title: str, *, indent: int = 0, only: Only | None = None, follows_title: bool = False
    ) -> None:
        """Adds lines that are no diff, such as a definition."""
        if text:
            lines = text.removesuffix("\n")
            self.blocks.append(Diff(lines, title, indent, only, is_source=True, follows_title=follows_title))

    def include(self, other: "Document") -> None:
        self.blocks += other.blocks

    def for_terminal(self) -> list[Block]:
        return [block for block in self.blocks if block.only is not Only.PAGES]

    def for_pages(self) -> list[Block]:
        return [block for block in self.blocks if block.only is not Only.TERMINAL and block != Line(())]


def cell(*parts: AnyPart | None) -> Document:
    """Returns a cell with one line, or an empty cell if there is no text."""
    document = Document()
    if filled := [part for part in _parts([one for one in parts if one]) if part.text]:
        document.add(*filled)
    return document
