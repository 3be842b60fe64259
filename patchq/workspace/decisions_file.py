"""Reads the CSV table for `--decisions`, in the forms that spreadsheets save."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from patchq.model.encoding import encoding_of
from patchq.model.errors import BadInput
from patchq.model.triage import Decision, DecisionRow

_READ_COLUMNS = ("name", "decision", "reason", "origin", "series")


def read_decisions(path: Path) -> tuple[DecisionRow, ...]:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise BadInput(f"can't read {path}: {error.strerror}", "Give --decisions a CSV file.") from None
    mark, encoding = encoding_of(data)
    # An author's name in another code page does no harm, because that column isn't used.
    text = data.removeprefix(mark).decode(encoding, "replace")
    try:
        for delimiter in ",;\t":
            rows = enumerate(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter), 1)
            for number, row in rows:  # a title may stand above the header
                header = [cell.strip().lower() for cell in row]
                if "name" in header and "decision" in header:
                    return tuple(_below(path, number, header, rows))
    except csv.Error as error:
        raise BadInput(f"{path} can't be read as CSV: {error}", "Save it as CSV again.") from None
    raise BadInput(
        f"{path} has no row of headings with `name` and `decision`",
        "Write the table with `rebase --dry-run --format csv`, fill it in, and save it as CSV.",
    )


def _below(
    path: Path, first: int, header: list[str], rows: Iterator[tuple[int, list[str]]]
) -> Iterator[DecisionRow]:
    if repeated := [column for column in _READ_COLUMNS if header.count(column) > 1]:
        raise BadInput(f"{path}, row {first}: two columns are headed `{repeated[0]}`", "Rename one of them.")
    for number, row in rows:
        place = f"{path}, row {number}"
        if any(cell.strip() for cell in row[len(header) :]):
            raise BadInput(f"{place} has more cells than there are headings", "Put quotes around its text.")
        cells = dict.fromkeys(_READ_COLUMNS, "") | dict(zip(header, map(_plain, row), strict=False))
        if cells["name"] or cells["decision"]:
            yield _row(place, cells)


def _plain(cell: str) -> str:
    """Removes the apostrophe that the report added to keep a cell from being run as a formula."""
    return re.sub(r"^'(?=[-=+@])", "", cell.strip())


def _row(place: str, cells: Mapping[str, str]) -> DecisionRow:
    word = re.sub(r"[\s_]+", "-", cells["decision"].lower())
    if word and word not in list(Decision):
        raise BadInput(
            f"{place}: '{cells['decision']}' isn't a decision",
            f"Nothing was changed. Write {', '.join(Decision)} or nothing.",
        )
    if word and "\N{REPLACEMENT CHARACTER}" in cells["reason"]:
        raise BadInput(f"{place}: the reason isn't UTF-8", "Nothing was changed. Save the file as CSV UTF-8.")
    decision, reason = Decision(word) if word else None, " ".join(cells["reason"].split())
    return DecisionRow(place, cells["name"], decision, reason, cells["origin"].lower(), cells["series"])
