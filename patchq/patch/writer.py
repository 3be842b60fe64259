"""Writes a patch for the workspace, for `git am` and for quilt."""

import binascii
import re
from pathlib import PurePosixPath

from patchq.model.encoding import encode
from patchq.model.errors import BadInput
from patchq.model.mail import Message
from patchq.model.regex import regex
from patchq.model.series import UpstreamPlan
from patchq.patch import mail
from patchq.patch.diff import FileDiff, split_files, touched_paths
from patchq.patch.header import quote
from patchq.patch.mail import DEP3_FIELDS, QUOTED_FIELD, quote_for_git, quote_for_gnu_patch

_LINE = regex(r"^Upstream-Status:[ \t]*(.*)$", re.MULTILINE | re.IGNORECASE)
_STATES = ("Pending", "Submitted", "Denied", "Inappropriate", "Backport", "Inactive-Upstream")
_ALLOWED = regex(rf"Upstream-Status: (?:{'|'.join(_STATES)})(?: .+)?")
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


_DEP3_FIELD = regex(rf"^({DEP3_FIELDS}|Last-Update):[ \t]*(.*(?:\n[ \t]+\S.*)*)\n?", re.MULTILINE | re.I)
_URL = regex(r"https?://[^\s\]>),]+")
_COMMIT_ID = regex(
    # With nothing to introduce it, a run of digits is more likely a version or a date.
    r"(?:/commits?/|\bcommit[: ] ?|[?;&](?:id|h)=|(?:^|[\[ ])(?=\d*[a-f]|\d{40}))([0-9a-f]{7,64})\b(?![-/])"
)


def stored_patch(message: Message, diff: bytes) -> bytes:
    """Returns a patch as the workspace stores it. It has nothing that changes when only the base changes."""
    author = mail.write_author(message.author_name, message.author_email)
    subject = mail.encode_words(message.subject)
    if mail.PATCH_TAG.match(message.subject):
        subject = f"[PATCH] {subject}"  # reading removes one tag
    return _head(message, author, message.date, subject, []) + _body(message) + diff


def mail_patch(message: Message, diff: bytes) -> bytes:
    """Writes a mail that `git am` takes with no options."""
    body = _body(message) + diff
    # Git strips the CRs from a mail's lines before it decodes them.
    is_fragile = b"\r" in body or b"\0" in body
    if is_fragile:
        return _mail_head(message, body, "quoted-printable") + _quoted_printable(body)
    return _mail_head(message, body, "8bit") + body


def plain_patch(message: Message, diff: bytes) -> bytes:
    """Writes a mail with the diff's own bytes, for `patch -p1` and `git am --keep-cr`."""
    prose = quote_for_gnu_patch(quote_for_git(message.body.replace("\0", "")))
    body = encode(f"{prose}\n---\n\n" if prose else "---\n\n") + with_names_for_gnu_patch(diff)
    return _mail_head(message, body, "8bit") + body


def _mail_head(message: Message, body: bytes, encoding: str) -> bytes:
    author = mail.write_author(message.author_name or mail.NO_NAME, message.author_email or mail.NO_EMAIL)
    mime = [
        "MIME-Version: 1.0",
        "Content-Type: text/plain; charset=UTF-8",
        f"Content-Transfer-Encoding: {encoding}",
    ]
    subject = f"[PATCH] {mail.encode_words(message.subject)}"
    needs_mime = encoding != "8bit" or not (body.isascii() and (author + subject).isascii())
    date = mail.read_date(message.date) or mail.NO_DATE
    return b"From patchq Mon Sep 17 00:00:00 2001\n" + _head(
        message, author, date, subject, mime if needs_mime else []
    )


def _head(message: Message, author: str, date: str, subject: str, more: list[str]) -> bytes:
    lines = [f"{name}: {value}" for name, value in (("From", author), ("Date", date)) if value]
    lines += [f"Subject: {subject}".rstrip(" "), *more]
    is_not_utf8 = re.search("[\udc80-\udcff]", message.text + author)
    if quote_for_git(message.body) != message.body or is_not_utf8 or not message.subject:
        lines.append(f"{QUOTED_FIELD}: yes")
    return encode("\n".join(lines) + "\n\n")


def _body(message: Message) -> bytes:
    return encode(f"{quote_for_git(message.body)}\n---\n\n" if message.body else "---\n\n")


def _quoted_printable(data: bytes) -> bytes:
    encoded = b"\n".join(binascii.b2a_qp(line, istext=False) for line in data.split(b"\n"))
    # The rest of a wrapped line must not look like the start of another mail.
    return encoded.replace(b"\nFrom ", b"\n=46rom ").replace(b"\nSubject: ", b"\n=53ubject: ")


def quilt_patch(message: Message, diff: bytes, plan: UpstreamPlan) -> bytes:
    """Writes a DEP-3 header above a diff that GNU patch applies. It adds no field that it can't know."""
    if obstacle := obstacle_to_gnu_patch(diff):
        raise BadInput(
            f"'{message.subject}' {obstacle}, which quilt can't apply",
            "Export with `--format am` or `--format branch`.",
        )
    prose = _DEP3_FIELD.sub("", message.body).strip("\n")
    lines = [f"Description: {' '.join(message.subject.split())}"]
    if prose:
        lines += [f" {line}" if line.strip() else " ." for line in quote_for_gnu_patch(prose).split("\n")]
    if author := mail.write_author(message.author_name, message.author_email):
        lines.append(f"Author: {author}")
    lines += [f"{name}: {' '.join(value.split())}" for name, value in _status_fields(message.body, plan)]
    return encode(
        with_allowed_status("\n".join(lines + _date_fields(message))) + "\n---\n"
    ) + with_names_for_gnu_patch(diff)


def _date_fields(message: Message) -> list[str]:
    """A date with no time of day was read from `Last-Update`. Any other says when the patch was written."""
    date = mail.read_date(message.date)
    day = re.search(r"(\d+) (\w{3}) (\d{4}) 00:00:00 \+0000", date)
    if day and not re.search(r"(?im)^Last-Update:", message.body):
        return [f"Last-Update: {day[3]}-{mail.MONTHS.index(day[2]) + 1:02}-{int(day[1]):02}"]
    return [f"Date: {date}"] if date else []


def _status_fields(body: str, plan: UpstreamPlan) -> list[tuple[str, str]]:
    """Returns the message's own fields, and adds only what the series file knows better."""
    given = _DEP3_FIELD.findall(body)
    if not plan or plan == plan_from_body(body):
        return given
    planned = _plan_fields(plan)
    return [*((name, value) for name, value in given if name.title() not in planned), *planned.items()]


def with_names_for_gnu_patch(diff: bytes) -> bytes:
    texts = []
    for file in split_files(diff):
        old = file.old_path or file.path
        if " " in old + file.path and file.header_size == len(file.text):
            # With no `---` line to go by, GNU patch ends a name at its first space unless it is quoted.
            names = quote(f"a/{old}", always=True), quote(f"b/{file.path}", always=True)
            texts.append(b"diff --git %s %s\n" % names + file.text.partition(b"\n")[2])
        else:
            texts.append(file.text)
    return b"".join(texts)


def obstacle_to_gnu_patch(diff: bytes) -> str | None:
    paths = set(touched_paths(diff))
    return next(filter(None, (_obstacle(file, paths) for file in split_files(diff))), None)


def _obstacle(file: FileDiff, paths: set[str]) -> str | None:
    if file.is_binary:
        return f"changes the binary file {file.path}"
    if file.is_submodule:
        return f"changes the submodule pointer {file.path}"
    clash = next((str(folder) for folder in PurePosixPath(file.path).parents if str(folder) in paths), None)
    return clash and f"swaps a file and a folder at {clash}"


def _plan_fields(plan: UpstreamPlan) -> dict[str, str]:
    if plan.commit:
        origin = f"backport, commit:{plan.commit}"
        return {
            "Origin": origin,
            "Forwarded": plan.pr or "not-needed",
            "Upstream-Status": f"Backport [{plan.commit}]",
        }
    if plan.pr:
        return {"Forwarded": plan.pr, "Upstream-Status": f"Submitted [{plan.pr}]"}
    return {"Forwarded": "not-needed", "Upstream-Status": f"Inappropriate [{plan.local_only}]"}


def plan_from_body(body: str) -> UpstreamPlan:
    """Reads what DEP-3's, Yocto's and Buildroot's fields say about a patch's way upstream."""
    values = {name.lower(): " ".join(value.split()) for name, value in _DEP3_FIELD.findall(body)}
    status, _, detail = values.get("upstream-status", "").partition(" ")
    status = status.lower().rstrip(":,")
    origin, forwarded = values.get("origin", ""), values.get("forwarded", "")
    landed = [
        values.get("applied-upstream", ""),
        "" if origin.lower().startswith(("vendor", "other")) else origin,
        detail if status in ("backport", "accepted") else "",
    ]
    if plan := _plan_in(landed, f"{forwarded} {detail if status == 'submitted' else ''}"):
        return plan
    if status in ("inappropriate", "denied"):
        return UpstreamPlan(local_only=detail.removeprefix("[").removesuffix("]") or status)
    if forwarded.lower().startswith("not-needed") and not any(landed):
        return UpstreamPlan(local_only=forwarded[len("not-needed") :].strip(" ,:()") or "not needed upstream")
    return _plan_in_trailer(body)


def _plan_in_trailer(body: str) -> UpstreamPlan:
    """Reads Buildroot's `Upstream:` trailer: a commit's URL, the URL where it was sent, or `N/A` and why."""
    found = re.search(r"(?im)^Upstream:[ \t]*(.*(?:\n[ \t]*https?://.*)?)", body)
    value = " ".join(found[1].split()) if found else ""
    if local := re.match(r"(?i)(?:N/A|not applicable)\b[\s,.:;(\[-]*(.*)", value):
        return UpstreamPlan(local_only=local[1].rstrip(")]") or "not needed upstream")
    if not _URL.search(value):
        return UpstreamPlan()
    # A commit that is shown inside a pull request hasn't landed.
    if pull := re.search(r"https?://\S+/(?:pulls?|merge_requests)/\d+", value):
        return UpstreamPlan(pr=pull[0])
    return _plan_in([value], "") or _plan_in([], value)


def _plan_in(landed: list[str], sent: str) -> UpstreamPlan:
    """Finds a commit and a pull request in the fields that say where a patch landed or was sent."""
    commit = next((found[1] for text in landed if (found := _COMMIT_ID.search(text))), None)
    pulls = [
        url for url in _URL.findall(" ".join(landed)) if re.search(r"/(pulls?|merge_requests)/\d+/?$", url)
    ]
    return UpstreamPlan(pr=next(iter(_URL.findall(sent) + pulls), None), commit=commit)
