"""With no history, the step between two archives is judged as one large commit."""

import pytest

from tests.support.direct import dry_run, verdicts_of
from tests.support.repo import numbered

TWELVE = "\n".join(f"check_limit_{number}(buffer, size);" for number in range(12))


@pytest.fixture
def run(patchq, upstream, tmp_path):
    """Takes the files of the old release, of each patch and of the new release."""

    def pack(version, commit):
        upstream.git("archive", "--prefix=lib/", f"--output={tmp_path}/lib-{version}.tar", commit)

    def judge(old, patches, new, *, tagged=None):
        pack("1.0", upstream.commit("Start", old, tag="v1.0"))
        folder, _ = patchq.queue(
            upstream, "v1.0", {f"p{number}": files for number, files in enumerate(patches)}
        )
        pack("2.0", upstream.commit("Release", new))
        keys = f"archive: '{tmp_path}/lib-{{version}}.tar'"
        if tagged:
            upstream.commit("Only in git", tagged, tag="v2.0")
            patchq.start(upstream.path, extra=keys)
        else:
            (patchq.root / "upstream-map.yaml").write_text(f"format: 1\nprojects:\n  lib:\n    {keys}\n")
        patchq("import", "lib", folder, "--base", "1.0")
        return dry_run(patchq, "2.0")

    return judge


def text(**changed):
    return {"a.c": numbered(60, **changed)}


def test_a_fix_and_its_follow_up(run):
    final = text(n10="retry_upload(socket, twice);")
    result = run(text(), [text(n10="retry_upload(socket);"), final], final)
    assert verdicts_of(result) == ["upstreamed"] * 2
    assert [patch.upstream_commit for patch in result.patches] == [None, None]


def test_one_line_of_twelve_is_edited(run):
    result = run(text(), [text(n10=TWELVE)], text(n10=TWELVE.replace("_5(buffer", "_5(other_buffer")))
    assert (verdicts_of(result), result.patches[0].upstream_commit) == (["likely-upstreamed"], None)


def test_an_include_that_is_there_two_lines_higher(run):
    include = "\n#include <stdint.h>"
    assert run(text(), [text(n10="line number 10" + include)], text(n8="line number 8" + include)).stopped


def test_a_news_fragment_that_went_into_the_news(run):
    fixed, item = text(n10="retry_upload(socket);"), "Uploads are tried again.\n"
    result = run(
        text() | {"NEWS": "1.0\n"}, [fixed | {"newsfragments/12.bugfix": item}], fixed | {"NEWS": item}
    )
    assert verdicts_of(result) == ["likely-upstreamed"]


def test_a_fix_that_the_new_release_has_switched_off(run):
    result = run(text(), [text(n10="sync(s);")], text(n3="#if 0", n10="sync(s);", n20="#endif"))
    assert result.stopped


def test_a_fix_that_the_new_release_has_only_in_an_error_handler(run):
    def body(lines):
        return {"a.cpp": numbered(60, n10=f"first();\n{lines}second();")}

    assert run(body(""), [body("sync(s);\n")], body("try {\n} catch (...) {\nsync(s);\n}\n")).stopped


def test_an_archive_that_lacks_a_commit_of_its_tag(run):
    fixed = text(n10="retry_upload(socket);")
    assert verdicts_of(run(text(), [fixed], {"b.c": "new\n"}, tagged=fixed)) == ["applies"]
