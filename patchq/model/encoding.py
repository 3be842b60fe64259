"""Turns bytes into text and back. No other module chooses an encoding."""

import codecs

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def decode(raw: bytes) -> str:
    """Decodes a path or git's output. `encode` gives the same bytes back, even if they aren't UTF-8."""
    return raw.decode("utf8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf8", "surrogateescape")


def decode_text(raw: bytes, charset: str = "utf8") -> str:
    """Decodes a commit message or a mail. As in git, text that isn't in its charset or UTF-8 is Latin-1."""
    for encoding in (charset, "utf8"):
        try:
            text = raw.decode(encoding)
            text.encode()  # some charsets, such as UTF-7, can give characters that can't be written again
        except (LookupError, ValueError):
            continue
        return text
    return raw.decode("latin1")


def encoding_of(data: bytes) -> tuple[bytes, str]:
    """Returns the byte order mark and the encoding of a file that a person saved.

    Windows programs often save UTF-16. Without a mark, it shows as a zero byte in the first character.
    """
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return mark, encoding
    if data[:1] == b"\0":
        return b"", "utf-16-be"
    return b"", "utf-16-le" if data[1:2] == b"\0" else "utf-8"
