"""Checks on names, paths, URLs and refs before they reach the disk or git."""

import re
import unicodedata
from collections.abc import Iterable

from patchq.model.errors import BadInput
from patchq.model.project import BASE_STAGE
from patchq.model.regex import regex

_LONGEST_FOLDER = 100
_LONGEST_FILE = 240
_LONGEST_SLUG = 60
_DEVICE = regex(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\..*)?", re.IGNORECASE)
_WORD = regex(r"\w[\w.+-]*")
_REMOTE_HELPER = regex(r"[\w+.-]*::|(ext|fd)://", re.IGNORECASE)
_PASSWORD = regex(r"(?<=://)[^/:]*:[^/]*(?=@)")
_OPTION_AS_HOST = regex(r"([\w+.-]+://)?([^/@]*@)?\[?-")
# The rules of `git check-ref-format --branch`, and names that git would take for something else.
_NO_BRANCH = regex(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|[./]$|^([-/]|refs/|(HEAD|@|)$)")


def _shown(text: str) -> str:
    return repr(text if len(text) <= 80 else text[:77] + "...")


def _file_name_fault(name: str, longest: int) -> str | None:
    """Says why Linux, macOS or Windows would refuse `name` for a file or folder."""
    if not name:
        return "it is empty"
    if not name.isprintable():
        return "it has a control character"
    if forbidden := re.search(r'[<>:"/\\|?*]', name):
        return f"it has a `{forbidden[0]}`"
    if len(name.encode()) > longest:
        return f"it is longer than {longest} bytes"
    if name != name.strip() or name.endswith("."):
        return "it starts with a space, or ends with a space or a dot"
    return "Windows reserves that name" if _DEVICE.fullmatch(name) else None


def _folder_name_fault(name: str) -> str | None:
    if name.startswith(("-", ".")):
        return f"it starts with `{name[0]}`"
    return "it has `..`" if ".." in name else _file_name_fault(name, _LONGEST_FOLDER)


def _refuse(fault: str | None, text: str, what: str, hint: str) -> None:
    if fault:
        raise BadInput(f"{_shown(text)} can't be {what}: {fault}", hint)


def check_project_name(name: str) -> str:
    fault = _folder_name_fault(name) or (None if _WORD.fullmatch(name) else "it has a space or a symbol")
    _refuse(fault, name, "a project's name", "Use letters, digits, `.`, `_`, `+` and `-`.")
    return name


def check_stage_name(name: str) -> str:
    fault = "that is the stage before any generator" if name.lower() == BASE_STAGE else None
    _refuse(fault or _folder_name_fault(name), name, "a stage's name", "Use a plain word such as `hipified`.")
    return name


def version_name(ref: str) -> str:
    """The folder name of the version that is made from `ref`."""
    name = ref.replace("/", "-")
    hint = "Name the version with letters, digits, `.`, `_` and `-`."
    _refuse(_folder_name_fault(name), ref, "a version's name", hint)
    return name


def check_patch_name(name: str) -> str:
    _refuse(_file_name_fault(name, _LONGEST_FILE), name, "a patch's name", "Rename the patch.")
    return name


def patch_name(wanted: str, taken: Iterable[str]) -> str:
    """Makes a short, portable name from a subject or a file's stem.

    It differs from `taken` in more than case.
    """
    name = wanted
    if not _WORD.fullmatch(name) or len(name) > _LONGEST_SLUG or _folder_name_fault(name):
        name = _slug(wanted)
    used = {other.casefold() for other in taken}
    candidate, count = name, 1
    while candidate.casefold() in used:
        count += 1
        candidate = f"{name}-{count}"
    return candidate


def _slug(text: str) -> str:
    unaccented = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    slug = "-".join(re.findall(r"[a-z0-9_]+(?:\.[a-z0-9_]+)*", unaccented.lower().replace("'", "")))
    if len(slug) > _LONGEST_SLUG:
        whole_words = slug[: _LONGEST_SLUG + 1].rpartition("-")[0]
        slug = whole_words if len(whole_words) > _LONGEST_SLUG // 2 else slug[:_LONGEST_SLUG].rstrip(".-")
    return f"patch-{slug}" if _DEVICE.fullmatch(slug) else slug or "patch"


def check_repo_path(path: str) -> str:
    """Returns `path` with forward slashes and no `.` parts, if it stays inside its repository."""
    slashed = path.replace("\\", "/")
    parts = [part for part in slashed.split("/") if part not in ("", ".")]
    # Windows ignores a trailing dot, space or `:stream`, and also knows `.git` by its short name.
    bare_parts = {part.partition(":")[0].rstrip(". ").lower() for part in parts}
    fault = None
    if not path.isprintable():
        fault = "it has a control character"
    elif re.match(r"/|[A-Za-z]:", slashed):
        fault = "it is absolute"
    elif not parts:
        fault = "it is empty"
    elif "" in bare_parts:
        fault = "it leaves its folder"
    elif bare_parts & {".git", "git~1"}:
        fault = "it leads into `.git`"
    _refuse(fault, path, "used as a path", "Give a relative path with no `..` or `.git` in it.")
    return "/".join(parts)


def check_build_path(path: str) -> str:
    """As `check_repo_path`, but the path may start with `../`. The workspace may be in a subfolder."""
    slashed = path.replace("\\", "/")
    rest = re.sub(r"^(\.\./)+", "", slashed)
    return slashed.removesuffix(rest) + check_repo_path(rest)


def check_optional_folder(path: str) -> str:
    """Like `check_repo_path`, where `.` names the repository's root and gives an empty string."""
    return "" if path in (".", "./") else check_repo_path(path)


def check_patch_file(path: str) -> str:
    """Returns the path of a patch file inside its series' folder, if every system can hold it."""
    path = check_repo_path(path)
    for part in path.split("/"):
        _refuse(_file_name_fault(part, _LONGEST_FILE), path, "a patch's file", "Rename the file.")
    if path.lower().endswith(".yaml"):
        raise BadInput(f"{_shown(path)} can't be a patch's file", "Give it a name that ends in `.patch`.")
    return path


def _argument_fault(text: str) -> str | None:
    if not text.strip():
        return "it is empty"
    if not text.isprintable():
        return "it has a control character"
    if text.lstrip().startswith("-"):
        return "it looks like an option"
    return "it names a git remote helper, which runs a program" if _REMOTE_HELPER.match(text) else None


def check_url(url: str) -> str:
    if _PASSWORD.search(url):
        hint = "Take the password out, and let a git credential helper supply it."
        _refuse("it holds a password", _PASSWORD.sub("***", url), "used as a URL", hint)
    fault = _argument_fault(url) or ("its host looks like an option" if _OPTION_AS_HOST.match(url) else None)
    _refuse(fault, url, "used as a URL", "Give an https, ssh, git or file URL, or the path of a clone.")
    return url


def check_ref(ref: str) -> str:
    # A refspec would let a fetch write to refs of the sender's choosing.
    fault = _argument_fault(ref) or ("it looks like a refspec" if re.search(r"^\+|[:*]", ref) else None)
    _refuse(fault, ref, "used as a ref", "Give a tag, a branch or a commit id.")
    return ref


def check_branch(name: str) -> str:
    if _NO_BRANCH.search(name) or not name.isprintable():
        raise BadInput(f"{name!r} can't be a branch's name", "Use letters, digits, `.`, `_`, `-` and `/`.")
    return name


def is_path(url: str) -> bool:
    """Tells a path from a URL as git does. A single letter before the colon is a Windows drive."""
    return not re.match(r"[^/\\]{2,}:", url)
