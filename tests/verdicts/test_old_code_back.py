"""The last version looks patched at the hunk's place, although upstream brought the old code back."""

import pytest

from tests.support.direct import carry, judged
from tests.support.repo import numbered

OLD, NEW = "#include <blas.h>", "#include <blas/blas.h>"


def header(lines):
    return {"a.h": f"#pragma once\n#include <half.h>\n{lines}\n#include <field.h>\n\nint run(void);\n"}


def call(lines):
    return {"a.c": f"void run(void)\n{{\n    prepare();\n{lines}\n    finish();\n}}\n"}


@pytest.mark.parametrize(
    ("base", "patch", "later"),
    [
        (header(OLD), header(NEW), header(f"#if BLAS_VERSION < 2\n{OLD}\n#else\n{NEW}\n#endif")),
        (
            call("    open_file(READ);"),
            call("    open_file(READ | LOCK);"),
            call(
                "    if (is_old)\n    {\n        open_file(READ);\n    }\n"
                "    else\n    {\n        open_file(READ | LOCK);\n    }"
            ),
        ),
    ],
)
def test_the_fix_under_else_and_the_old_code_under_if(patchq, upstream, base, patch, later):
    upstream.commit("Start", base, tag="v1")
    carry(patchq, upstream, {"fix": patch})
    upstream.commit("Take it", patch)
    upstream.commit("Support old systems", later)
    assert judged(patchq).verdict == "likely-upstreamed"


def test_a_revert_that_puts_removed_lines_back_edited_and_elsewhere(patchq, upstream):
    base = {"a.txt": numbered(n10="line number 10\nkeep a cache of kernels\nlimit it to 10 files")}
    upstream.commit("Start", base, tag="v1")
    carry(patchq, upstream, {"fix": {"a.txt": numbered()}})
    landing = upstream.commit("Take it", {"a.txt": numbered()})
    back = {"a.txt": numbered(n40="line number 40\nkeep a cache of kernels\nlimit it to 64 files")}
    revert = upstream.commit(f"Bring the cache back\n\nThis reverts commit {landing}.", back)
    assert (judged(patchq).verdict, judged(patchq).reverted_by) == ("conflict", revert)


def test_a_fix_that_was_reverted_and_landed_again(patchq, upstream):
    base, patch = header(OLD), header(NEW)
    upstream.commit("Start", base, tag="v1")
    carry(patchq, upstream, {"fix": patch})
    landing = upstream.commit("Take it", patch)
    upstream.commit(f"Go back\n\nThis reverts commit {landing}.", base)
    again = upstream.commit("Take it again", patch)
    assert (judged(patchq).verdict, judged(patchq).upstream_commit) == ("upstreamed", again)
