"""Reads a patch's message from the text above its diff: a mail, `git log` output, DEP-3 fields or prose.

It also has the parts that writing a mail needs: encoded words, authors, and the `> ` that goes before each
line which git or GNU patch would mistake for part of the patch.
"""

import binascii
import re
from textwrap import dedent
from typing import NamedTuple

from patchq.model.encoding import decode, decode_text
from patchq.model.mail import Message
from patchq.model.regex import regex
from patchq.patch.patch_file import FETCH_AGAIN, PatchFile

MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
# `git am` needs an author and a date. These stand in for absent ones, and are read back as absent.
NO_NAME = "Unknown author"
NO_EMAIL = "unknown@patchq.invalid"
NO_DATE = "Mon, 17 Sep 2001 00:00:00 +0000"

PATCH_TAG = regex(r"\[(?:[^\[\]]{0,40}[ ,])?(?:PATCH|RFC)(?:v?\d+)?(?:[ ,/][^\[\]]*)?\][ \t]*", re.I)
_WORD = r"=\?([^?\s*]+)(?:\*[^?\s]*)?\?([BbQq])\?([!->@-~ ]*)\?="
_WORD_RUN = regex(rf"{_WORD}(?:[ \t]*{_WORD})*")
_MAIL_DATE = regex(
    rf"(?:[A-Z][a-z]{{2}}, )?[0-3]?\d (?:{'|'.join(MONTHS)}) \d{{4}} [0-2]\d:[0-5]\d:[0-6]\d [-+]\d{{4}}",
    re.ASCII,
)


def decode_words(value: str) -> str:
    """Decodes RFC 2047 words. Neighbours are joined first, since mailers split characters between them."""

    def decode_run(run: re.Match[str]) -> str:
        parts: list[tuple[str, bytes]] = []
        for charset, kind, text in re.findall(_WORD, run[0]):
            try:
                raw = binascii.a2b_base64(text + "==") if kind in "Bb" else binascii.a2b_qp(text, header=True)
            except binascii.Error:
                return run[0]
            if parts and parts[-1][0] == charset:
                raw = parts.pop()[1] + raw
            parts.append((charset, raw))
        return "".join(decode_text(raw, charset) for charset, raw in parts)

    return _WORD_RUN.sub(decode_run, value)


def encode_words(value: str) -> str:
    """Encodes a header value as in RFC 2047, but only if a mail reader would otherwise change it."""
    if value == value.strip() and not re.search(r"=\?|[\x00-\x08\x0a-\x1f]", value):
        return value
    raw = value.encode("utf8", "surrogateescape")
    return "=?UTF-8?q?" + re.sub(rb"[^A-Za-z0-9]", lambda m: b"=%02X" % m[0][0], raw).decode() + "?="


def read_subject(value: str) -> str:
    # Some mailers encode the tag along with the rest.
    tag = PATCH_TAG.match(value)
    if tag:
        return decode_words(value[tag.end() :]).replace("\n", " ")
    subject = decode_words(value).replace("\n", " ")
    tag = PATCH_TAG.match(subject)
    return subject[tag.end() :] if tag else subject


def read_author(value: str) -> tuple[str, str]:
    """Splits name and address by hand: `email.utils` drops addresses such as `x[bot]@example.org`."""
    if found := re.match(r'"((?:[^"\\]|\\.)*)" *(?:<([^<>]*)>|$)', value):
        name, address = re.sub(r"\\(.)", r"\1", found[1]), found[2] or ""
    elif found := re.match(r"([^<]*)<([^<>]*)>", value):
        name, address = found[1].strip(), found[2]
    elif found := re.fullmatch(r"([^\s@<>]+@[^\s<>]+)(?: +\((.*)\))?", value):
        name, address = found[2] or "", found[1]
    else:
        name, address = value, ""
    name, address = decode_words(name).replace("\n", " "), address.replace("\r", "")
    return "" if name == NO_NAME else name, "" if address == NO_EMAIL else address


def write_author(name: str, address: str) -> str:
    shown = encode_words(name)
    if shown == name and re.search(r'[()<>@,;:\\"]', name):
        shown = '"' + re.sub(r'(["\\])', r"\\\1", name) + '"'
    address = re.sub(r"[<>\r\n]", "", address)
    return f"{shown} <{address}>".lstrip(" ") if address else shown


def read_date(value: str) -> str:
    """Turns a mail's, git's or an ISO date into RFC 2822. One that makes no sense becomes empty."""
    if not value or _MAIL_DATE.fullmatch(value):
        return value
    from datetime import UTC, datetime
    from email.utils import format_datetime, parsedate_to_datetime

    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        try:
            moment = parse(re.sub(r"^(\d{4}-\S+ \S+) (?=[-+])", r"\1", value))
        except (ValueError, OverflowError, IndexError):
            continue
        text = format_datetime(moment if moment.tzinfo else moment.replace(tzinfo=UTC)).replace(", 0", ", ")
        return text if _MAIL_DATE.fullmatch(text) else ""
    return ""


MBOX_LINE = rb"From \S+ +[A-Z][a-z]{2},? [^\n]*\d\d:\d\d[^\n]*\n"
_FIELD = regex(rb"(?!Index: )([A-Za-z][\w-]*):(?!//)([^\n]*(?:\n[ \t]+[^\s][^\n]*)*)(?:\n|\Z)")
_TOP = regex(rb"\s*(?:>?%s|From [0-9a-f]{7,64}\b[^\n]*\n)?" % MBOX_LINE)


class Headers(NamedTuple):
    fields: tuple[tuple[str, bytes], ...]  # names as written, and values still folded
    end: int

    def get(self, name: str) -> bytes | None:
        """Returns a field's first value, unfolded."""
        for key, value in self.fields:
            if key.lower() == name.lower():
                return re.sub(rb"\r?\n[ \t]+", b" ", value).strip()
        return None

    @property
    def is_mail(self) -> bool:
        return self.get("Subject") is not None and self.get("Description") is None

    @property
    def charset(self) -> str:
        found = re.search(rb'charset="?([\w-]+)', self.get("Content-Type") or b"", re.IGNORECASE)
        return found[1].decode() if found else "utf8"


def read_headers(data: bytes) -> Headers:
    top = _TOP.match(data)
    position = top.end() if top else 0
    fields = []
    while found := _FIELD.match(data, position):
        fields.append((found[1].decode(), found[2]))
        position = found.end()
    return Headers(tuple(fields), position)


def decode_body(document: PatchFile, headers: Headers) -> tuple[PatchFile, str]:
    """Returns the mail with its body in plain bytes, and the charset of the prose in it."""
    data = document.data
    encoding = (headers.get("Content-Transfer-Encoding") or b"").lower()
    charset = headers.charset
    if (headers.get("Content-Type") or b"").lower().startswith(b"multipart/"):
        body, charset = _join_parts(document)
    elif encoding == b"quoted-printable":
        body = binascii.a2b_qp(data[headers.end :])
    elif encoding == b"base64":
        try:
            body = b"\n" + binascii.a2b_base64(data[headers.end :])
        except binascii.Error:
            raise document.fault(headers.end, "the mail's base64 body is truncated", FETCH_AGAIN) from None
    else:
        return document, charset
    # An encoding protects CRs. Only quoted-printable that shows none may have lost them before.
    was_crlf = document.was_crlf and encoding != b"base64" and b"\r" not in body
    inner = document._replace(data=body, was_crlf=was_crlf).with_lf()
    return inner._replace(data=data[: headers.end] + inner.data), charset


def _join_parts(document: PatchFile) -> tuple[bytes, str]:
    from email import message_from_bytes

    texts = []
    charset = None
    try:
        parts = list(message_from_bytes(document.data.lstrip()).walk())
    except (RecursionError, ValueError):
        raise document.fault(0, "the mail's MIME parts can't be read", "Save the patch on its own.") from None
    for part in parts:
        payload = part.get_payload(decode=True)
        is_text = part.get_content_maintype() == "text" and part.get_content_subtype() != "html"
        is_patch = re.search(r"patch|diff", f"{part.get_content_subtype()} {part.get_filename()}")
        if isinstance(payload, bytes) and (is_text or is_patch):
            texts.append(payload)
            charset = charset or part.get_content_charset()
    return b"\n" + b"\n".join(texts), charset or "utf8"


QUOTED_FIELD = "X-Patchq-Quoted"  # marks a mail whose message was changed here, so that reading undoes it

_ACTIVE = (
    r"---|\+\+\+ |diff -|Index: |@@@? -|\*{15}|Binary files |Submodule |From |Subject:| \d+ files? changed"
)
_ACTIVE_AT_TOP = r"(?i:From:|Date:|>From |\[PATCH\])"
_LINE = rf"(?=(?:> )*(?:{_ACTIVE}))"
_FIRST_LINE = rf"(?=(?:> )*(?:{_ACTIVE}|{_ACTIVE_AT_TOP}|(?i:Subject:)))"
# GNU patch also finds diffs that are indented, and context, normal and ed diffs.
_ACTIVE_IN_GNU_PATCH = regex(
    r"^(?=[ \tX]*(?:(?:- )*---|\+\+\+ |\*\*\*|diff -|Index:|Prereq:|@@ -|[\d,]+[acdi][\d,]*[ \t\r]*$))",
    re.MULTILINE,
)


def quote_for_git(body: str) -> str:
    return re.sub(rf"\A{_FIRST_LINE}|(?<=\n){_LINE}", "> ", body)


def unquote_for_git(body: str) -> str:
    return re.sub(rf"\A> {_FIRST_LINE}|(?<=\n)> {_LINE}", "", body)


def quote_for_gnu_patch(body: str) -> str:
    return _ACTIVE_IN_GNU_PATCH.sub("> ", body)


DEP3_FIELDS = r"Origin|Bug(?:-[\w-]+)?|Forwarded|Applied-Upstream|Upstream-Status|Reviewed-by|Acked-by"
_CONSUMED = regex(
    r"From|Author|Date|Last-Update|Subject|To|Cc|MIME-Version|In-Reply-To|References|(?:Content|X)-.*", re.I
)
_DEP3_BOILERPLATE = regex(r"^(?:---\n)?This patch header follows DEP-3: .*\n?", re.MULTILINE)
_OWN_FIELD = regex(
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
    # Without a `Date`, `Last-Update` is read as the date.
    has_date = any(source.get("Date") for source in sources)
    always_kept = f"{DEP3_FIELDS}|Last-Update" if has_date else DEP3_FIELDS
    return [
        (name, value)
        for source in sources
        for name, value in source.fields
        if re.fullmatch(always_kept, name, re.I) or not (was_sent or _CONSUMED.fullmatch(name))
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
