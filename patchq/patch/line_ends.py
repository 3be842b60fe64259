"""Puts back the CRs that a patch lost when its file was converted to CRLF and back."""

from itertools import chain, groupby

from patchq.model.errors import BadInput
from patchq.patch.apply import ReadFile, matches, places
from patchq.patch.diff import FileDiff, split_files
from patchq.patch.hunk import Hunk, read_hunks, split_lines


def restore_line_ends(diff: bytes, read: ReadFile) -> bytes:
    """Gives each old line the line end that it has in its file, and each new line that of its neighbours."""
    if b"\r\n" in diff:
        return diff  # the conversion added a CR to every line, even to those that had one, so none was lost
    return b"".join(_restore_file(file, read) for file in split_files(diff))


def _restore_file(file: FileDiff, read: ReadFile) -> bytes:
    hunks = [] if file.is_submodule else read_hunks(file)
    content = read(file.old_path) if file.old_path and hunks else None
    if content is None:
        return file.text
    target = split_lines(content)
    bare = split_lines(content.replace(b"\r\n", b"\n"))
    pieces = [file.text[: file.header_size]]
    drift = 0
    for hunk, text in zip(hunks, file.text[file.header_size :].split(b"\n@@"), strict=True):
        stated = hunk.old_start - 1 if hunk.before else hunk.old_start
        as_git = places(hunk, bare, stated + drift) if hunk.before else ()
        index = next(chain(as_git, matches(hunk.before, bare, stated + drift)), None)
        if index is None:  # it needs fuzz or doesn't fit, so the file's first line is all there is to go by
            lines = [_with_end(line, b"".join(target[:1]).endswith(b"\r\n")) for line in hunk.lines]
        else:
            drift = index - stated
            lines = _restore_hunk(file, hunk.lines, target, index)
        header = b"@@" + text.removeprefix(b"@@").partition(b"\n")[0]
        pieces += [header, b"\n", Hunk.of(0, 0, lines).text.partition(b"\n")[2]]
    return b"".join(pieces)


def _restore_hunk(file: FileDiff, lines: list[bytes], target: list[bytes], index: int) -> list[bytes]:
    restored: list[bytes] = []
    for is_context, group in groupby(lines, key=lambda line: line.startswith(b" ")):
        block = list(group)
        old = [line for line in block if not line.startswith(b"+")]
        new = [line for line in block if line.startswith(b"+")]
        ends = [line.endswith(b"\r\n") for line in target[index : index + len(old)]]
        restored += map(_with_end, old, ends)
        if not is_context:
            restored += map(_with_end, new, _new_ends(file, old, new, target, index))
        index += len(old)
    return restored


def _new_ends(
    file: FileDiff, old: list[bytes], new: list[bytes], target: list[bytes], index: int
) -> list[bool]:
    """Says for each added line of one change whether it ends in CRLF."""
    replaced = [line for line in target[index : index + len(old)] if line.endswith(b"\n")]
    ends = [line.endswith(b"\r\n") for line in replaced]
    removed, added = [line[1:] for line in old], [line[1:] for line in new]
    is_whole_file = len(old) == len(target)
    if removed == added and ends and (all(ends) or (is_whole_file and not any(ends))):
        return [not ends[0]] * len(new)  # the change was to the line ends alone
    if _hides_a_conversion(removed, added, is_whole_file):
        raise BadInput(
            f"the patch seems to change the line ends of {file.path}, but the patch file was itself "
            "converted to CRLF, which hid them",
            "Get an unconverted copy, or make it again with `git format-patch -o FOLDER`.",
        )
    ends = ends or [_neighbour_is_crlf(target, index)]
    return [ends[min(number, len(ends) - 1)] for number in range(len(new))]


def _hides_a_conversion(removed: list[bytes], added: list[bytes], is_whole_file: bool) -> bool:
    """Says whether the patch changed line ends. Only then would it remove and add equal lines together."""
    kept = {line for line in removed if line.strip()}.intersection(added)
    return removed == added or ((is_whole_file or len(kept) > 1) and 2 * len(kept) > len(set(removed)))


def _neighbour_is_crlf(target: list[bytes], index: int) -> bool:
    neighbours = [line for line in target[max(index - 1, 0) : index + 1] if line.endswith(b"\n")]
    return bool(neighbours) and neighbours[0].endswith(b"\r\n")


def _with_end(line: bytes, is_crlf: bool) -> bytes:
    return line[:-1] + b"\r\n" if is_crlf and line.endswith(b"\n") else line
