"""Puts `> ` before each line of a message that git or GNU patch would mistake for part of the patch."""

import re

QUOTED_FIELD = "X-Patchq-Quoted"  # marks a mail whose message was changed here, so that reading undoes it

_ACTIVE = (
    r"---|\+\+\+ |diff -|Index: |@@@? -|\*{15}|Binary files |Submodule |From |Subject:| \d+ files? changed"
)
_ACTIVE_AT_TOP = r"(?i:From:|Date:|>From |\[PATCH\])"
_LINE = rf"(?=(?:> )*(?:{_ACTIVE}))"
_FIRST_LINE = rf"(?=(?:> )*(?:{_ACTIVE}|{_ACTIVE_AT_TOP}|(?i:Subject:)))"
# GNU patch also finds diffs that are indented, and context, normal and ed diffs.
_ACTIVE_IN_GNU_PATCH = re.compile(
    r"^(?=[ \tX]*(?:(?:- )*---|\+\+\+ |\*\*\*|diff -|Index:|Prereq:|@@ -|[\d,]+[acdi][\d,]*[ \t\r]*$))",
    re.MULTILINE,
)


def quote_for_git(body: str) -> str:
    return re.sub(rf"\A{_FIRST_LINE}|(?<=\n){_LINE}", "> ", body)


def unquote_for_git(body: str) -> str:
    return re.sub(rf"\A> {_FIRST_LINE}|(?<=\n)> {_LINE}", "", body)


def quote_for_gnu_patch(body: str) -> str:
    return _ACTIVE_IN_GNU_PATCH.sub("> ", body)
