"""Yocto's `Upstream-Status`, in a form that its own check accepts."""

import re

_LINE = re.compile(r"^Upstream-Status:[ \t]*(.*)$", re.MULTILINE | re.IGNORECASE)
_STATES = ("Pending", "Submitted", "Denied", "Inappropriate", "Backport", "Inactive-Upstream")
_ALLOWED = re.compile(rf"Upstream-Status: (?:{'|'.join(_STATES)})(?: .+)?")
_SPELLINGS = {
    **{state.lower(): state for state in _STATES},
    **dict.fromkeys(("accepted", "applied", "backported", "merged"), "Backport"),
    "rejected": "Denied",
    "inactive": "Inactive-Upstream",
}


def with_allowed_status(text: str) -> str:
    """Respells each status that Yocto would reject. An unknown one becomes the remark of `Pending`."""
    return _LINE.sub(
        lambda line: line[0] if _ALLOWED.fullmatch(line[0]) else _respelled(line[1].strip()), text
    )


def _respelled(value: str) -> str:
    word, remark = re.split(r"(?![\w-])[\s:,.;]*", value, maxsplit=1)
    state = _SPELLINGS.get(word.lower())
    remark = remark if state else value
    shown = remark if not remark or remark.startswith("[") else f"[{remark}]"
    return f"Upstream-Status: {state or 'Pending'} {shown}".rstrip()
