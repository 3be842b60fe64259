"""A mail's header block and transfer encoding."""

import binascii
import re
from typing import NamedTuple

from patchq.patch.document import FETCH_AGAIN, PatchFile

MBOX_LINE = rb"From \S+ +[A-Z][a-z]{2},? [^\n]*\d\d:\d\d[^\n]*\n"
_FIELD = re.compile(rb"(?!Index: )([A-Za-z][\w-]*):(?!//)([^\n]*(?:\n[ \t]+[^\s][^\n]*)*)(?:\n|\Z)")
_TOP = re.compile(rb"\s*(?:>?%s|From [0-9a-f]{7,64}\b[^\n]*\n)?" % MBOX_LINE)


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
