"""The values of mail and DEP-3 fields: encoded words, subjects, authors and dates."""

import binascii
import re

from patchq.model.encoding import decode_text

MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
# `git am` needs an author and a date. These stand in for absent ones, and are read back as absent.
NO_NAME = "Unknown author"
NO_EMAIL = "unknown@patchq.invalid"
NO_DATE = "Mon, 17 Sep 2001 00:00:00 +0000"

PATCH_TAG = re.compile(r"\[(?:[^\[\]]{0,40}[ ,])?(?:PATCH|RFC)(?:v?\d+)?(?:[ ,/][^\[\]]*)?\][ \t]*", re.I)
_WORD = r"=\?([^?\s*]+)(?:\*[^?\s]*)?\?([BbQq])\?([!->@-~ ]*)\?="
_WORD_RUN = re.compile(rf"{_WORD}(?:[ \t]*{_WORD})*")
_MAIL_DATE = re.compile(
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
