"""A patch's author and date in the form that a git commit holds them."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from patchq.model.mail import Message
from patchq.patch.mail import NO_DATE, NO_EMAIL, NO_NAME, read_date


def person(name: str, email: str) -> str:
    name, email = (re.sub(r"[<>\n\0]", "", part).strip() for part in (name, email))
    return f"{name or NO_NAME} <{email or NO_EMAIL}>"


def moment(date: str) -> tuple[int, str] | None:
    """Returns seconds and a zone such as +0100, or None for a date that is absent or makes no sense."""
    try:
        parsed: datetime = parsedate_to_datetime(read_date(date))
    except ValueError:
        return None
    parsed = parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    return max(int(parsed.timestamp()), 0), f"{parsed:%z}"


def author_line(message: Message) -> str:
    when = moment(message.date) or moment(NO_DATE)
    assert when
    return f"{person(message.author_name, message.author_email)} {when[0]} {when[1]}"
