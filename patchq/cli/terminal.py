"""Standard output for results, and standard error for everything else."""

import io
import os
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from patchq.model.errors import PatchqError
from patchq.model.events import Events
from patchq.report.document import Document, printable
from patchq.report.text import render_text, styled_rows

if TYPE_CHECKING:
    from rich.progress import Progress


def prepare_streams() -> None:
    """Keeps a narrow console, such as cp1252, from failing on a name that it can't show."""
    if sys.stdout is None:  # it was closed, or there is no console
        sys.stdout = Path(os.devnull).open("w")  # noqa: SIM115 (open until exit)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def write_utf8(text: str) -> None:
    """Writes JSON, Markdown, HTML or CSV. They are always UTF-8, whatever the console uses."""
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode("utf8", "backslashreplace"))
    sys.stdout.buffer.flush()


def write_text(document: Document, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    on_screen = stream.isatty()
    # A pipe gets whole lines, for grep, unless COLUMNS asks results to fit.
    wraps = on_screen or ("COLUMNS" in os.environ and stream is sys.stdout)
    width = max(shutil.get_terminal_size().columns, 40) if wraps else None
    if os.environ.get("NO_COLOR") or not (on_screen or os.environ.get("FORCE_COLOR")):
        stream.write(render_text(document, width))
        stream.flush()
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(file=stream, force_terminal=True, soft_wrap=True)
    for row in styled_rows(document, width):
        console.print(Text.assemble(*row))


class Terminal(Events):
    """Shows notes, warnings and progress on standard error. Each text is shown only once."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._said: set[str] = set()
        self._progress: Progress | None = None

    def _say(self, kind: str, style: str, text: str) -> None:
        document = Document()
        first, *rest = text.split("\n")
        document.add((f"{kind}: ", style), first)
        for line in rest:
            document.add(line, wraps=False)
        with self._lock:
            if text not in self._said:
                self._said.add(text)
                write_text(document, sys.stderr)

    def note(self, text: str) -> None:
        self._say("note", "dim", text)

    def warn(self, text: str) -> None:
        self._say("warning", "yellow", text)

    def fail(self, error: PatchqError) -> None:
        self._say("error", "bold red", error.message)
        if error.hint:
            self._say("next", "cyan", error.hint)

    def confirm(self, question: str) -> bool | None:
        if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
            return None
        print(
            *map(printable, f"{question} [y/N] ".split("\n")), sep="\n", end="", file=sys.stderr, flush=True
        )
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    @contextmanager
    def task(self, title: str) -> Iterator[Callable[[str], None]]:
        if sys.stderr.isatty():
            with self._spinner(printable(title)) as update:
                yield update
            return
        self.note(title)
        yield lambda _detail: None

    @contextmanager
    def _spinner(self, title: str) -> Iterator[Callable[[str], None]]:
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TextColumn

        with self._lock:
            if self._progress is None:
                columns = SpinnerColumn("line"), TextColumn("{task.description}", markup=False)
                self._progress = Progress(*columns, console=Console(file=sys.stderr), transient=True)
                self._progress.start()
            progress = self._progress
            row = progress.add_task(title)
        try:
            yield lambda detail: progress.update(row, description=f"{title}: {printable(detail)}")
        finally:
            with self._lock:
                progress.remove_task(row)
                if not progress.tasks:
                    progress.stop()
                    self._progress = None
