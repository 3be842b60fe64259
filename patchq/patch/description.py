"""Makes a message from the text above a diff: a mail, `git log` output, DEP-3 fields or plain prose."""

import re
from textwrap import dedent

from patchq.model.encoding import decode, decode_text
from patchq.model.mail import Message
from patchq.patch.fields import NO_DATE, read_author, read_date, read_subject
from patchq.patch.mail import Headers, read_headers
from patchq.patch.quoting import QUOTED_FIELD, unquote_for_git

DEP3_FIELDS = r"Origin|Bug(?:-[\w-]+)?|Forwarded|Applied-Upstream|Upstream-Status|Reviewed-by|Acked-by"
_CONSUMED = re.compile(
    r"From|Author|Date|Last-Update|Subject|To|Cc|MIME-Version|In-Reply-To|References|(?:Content|X)-.*", re.I
)
_DEP3_BOILERPLATE = re.compile(r"^(?:---\n)?This patch header follows DEP-3: .*\n?", re.MULTILINE)
_OWN_FIELD = re.compile(
    r"^(Description|Subject|Author|From|Last-Update|Date):(.*(?:\n[ \t].*)*)\n?", re.MULTILINE | re.I
)


def from_mail(headers: Headers, raw_body: bytes, charset: str, fallback: str) -> Message:
    is_ours = headers.get(QUOTED_FIELD) is not None
    sources, raw_body = ([headers], raw_body) if is_ours else _with_inner_headers(headers, raw_body)

    def text(raw: bytes) -> str:
        return decode(raw) if is_ours else decode_text(raw, charset)

    def field(*names: str) -> str:
        return next((text(value) for s in sources for name in names if (value := s.get(name))), "")

    body = _trim(text(raw_body))
    body = unquote_for_git(body) if is_ours else body
    kept = [f"{name}:{text(value)}" for name, value in _fields_to_keep(sources)]
    subject = read_subject(field("Subject"))
    date = read_date(field("Date", "Last-Update"))
    return Message(
        subject if subject or is_ours else fallback,
        _trim("\n\n".join([body, "\n".join(kept)])) if kept else body,
        *read_author(field("From", "Author")),
        date="" if date == NO_DATE else date,
    )


def _with_inner_headers(headers: Headers, body: bytes) -> tuple[list[Headers], bytes]:
    """Reads the headers at the top of the body. They name the author when someone else sent the mail."""
    inner = read_headers(body)
    if b"@" in (inner.get("From") or b"") and inner.fields[0][0].lower() == "from":
        return [inner, headers], body[inner.end :]
    return [headers], body


def _fields_to_keep(sources: list[Headers]) -> list[tuple[str, bytes]]:
    """Picks the header fields to keep in the message.

    From a mail that was sent, only DEP-3 fields are kept.
    """
    was_sent = sources[-1].get("Message-Id") or sources[-1].get("Received")
    return [
        (name, value)
        for source in sources
        for name, value in source.fields
        if re.fullmatch(DEP3_FIELDS, name, re.I) or not (was_sent or _CONSUMED.fullmatch(name))
    ]


def from_log(raw: bytes, fallback: str) -> Message:
    head, _, rest = decode_text(raw).partition("\n\n")
    fields = dict(re.findall(r"^(\w+): *(.*)", head, re.MULTILINE))
    indented = re.match(r"(?:(?: {4}.*)?\n)*", rest + "\n")
    text = _trim(re.sub(r"(?m)^ {4}", "", indented[0] if indented else ""))
    subject, _, body = text.partition("\n\n")
    return Message(
        " ".join(subject.split("\n")).strip() or fallback,
        _trim(body),
        *read_author(fields.get("Author", "")),
        date=read_date(fields.get("AuthorDate") or fields.get("Date", "")),
    )


def from_prose(raw: bytes, fallback: str) -> Message:
    text = _DEP3_BOILERPLATE.sub("", decode_text(raw).replace("\r\n", "\n"))
    if all(line.startswith("#") for line in text.split("\n") if line.strip()):
        text = re.sub(r"(?m)^#+ ?", "", text)
    fields: dict[str, str] = {}

    def take_first(found: re.Match[str]) -> str:
        name = found[1].lower()
        name = {"subject": "description", "from": "author", "last-update": "date"}.get(name, name)
        if name in fields or (name == "date" and not read_date(found[2].strip())):
            return found[0]
        fields[name] = found[2]
        return ""

    rest = _trim(_OWN_FIELD.sub(take_first, text))
    subject, _, more = fields.get("description", "").lstrip().partition("\n")
    more = re.sub(r"(?m)^\.$", "", dedent(more))
    if not subject and not re.match(rf"(?:{DEP3_FIELDS}|Signed-off-by):", rest, re.I):
        subject, _, rest = rest.partition("\n")
    return Message(
        read_subject(subject.strip()) or fallback,
        "\n\n".join(part for part in map(_trim, (more, rest)) if part),
        *read_author(" ".join(fields.get("author", "").split())),
        date=read_date(fields.get("date", "").strip()),
    )


def _trim(text: str) -> str:
    """Removes the blank lines around a text, and the CRs at its lines' ends."""
    lines = [line.rstrip("\r") for line in text.split("\n")]
    filled = [number for number, line in enumerate(lines) if line.strip(" \t")]
    return "\n".join(lines[filled[0] : filled[-1] + 1]) if filled else ""
