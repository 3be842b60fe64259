import pytest

from tests.support.direct import carry, judged
from tests.support.repo import numbered

FIX = "retry the upload when the socket closes"
OTHER_FIX = "check the length before copying"
FIXED = numbered(n10=FIX)
INSERTED = numbered(n10=f"line number 10\n{FIX}")


@pytest.fixture(autouse=True)
def base(upstream):
    upstream.commit(
        "Start", {"a.txt": numbered(), "list.txt": "head\ntargets = alpha;beta\ntail\n"}, tag="v1"
    )


@pytest.mark.parametrize("patched", [FIXED, INSERTED, numbered(n10=None)], ids=["edit", "add", "remove"])
def test_a_silent_back_out_keeps_the_patch(patchq, upstream, patched):
    carry(patchq, upstream, {"fix": {"a.txt": patched}})
    upstream.commit("Fix", {"a.txt": patched})
    backout = upstream.commit("Tidy", {"a.txt": numbered(n30="other work")})
    assert (judged(patchq).verdict, judged(patchq).reverted_by) == ("applies", backout)


@pytest.mark.parametrize("patched", [FIXED, INSERTED], ids=["edit", "add"])
def test_lines_rewritten_after_the_back_out(patchq, upstream, patched):
    carry(patchq, upstream, {"fix": {"a.txt": patched}})
    upstream.commit("Fix", {"a.txt": patched})
    backout = upstream.commit("Tidy", {"a.txt": numbered()})
    upstream.commit("Rewrite", {"a.txt": numbered(n9="all", n10="quite", n11="new")})
    assert (judged(patchq).verdict, judged(patchq).reverted_by) == ("conflict", backout)


def test_edited_and_then_backed_out(patchq, upstream):
    carry(patchq, upstream, {"fix": {"a.txt": INSERTED}})
    upstream.commit("Fix", {"a.txt": INSERTED})
    upstream.commit("Reword", {"a.txt": INSERTED.replace(FIX, "try again")})
    backout = upstream.commit("Tidy", {"a.txt": numbered()})
    upstream.commit("Rewrite", {"a.txt": numbered(n10="quite", n11="new")})
    assert judged(patchq).stops
    assert judged(patchq).reverted_by == backout


def test_an_item_taken_out_of_a_list_that_has_grown(patchq, upstream):
    def listed(items):
        return {"list.txt": f"head\ntargets = {items}\ntail\n"}

    carry(patchq, upstream, {"fix": listed("alpha;beta;ours")})
    upstream.commit("Add ours", listed("alpha;beta;ours"))
    upstream.commit("Add more", listed("alpha;beta;ours;gamma"))
    backout = upstream.commit("Too slow", listed("alpha;beta;gamma"))
    assert (judged(patchq).verdict, judged(patchq).reverted_by) == ("conflict", backout)


def test_one_hunk_backed_out_is_carried(patchq, upstream):
    carry(patchq, upstream, {"fix": {"a.txt": numbered(n10=FIX, n30=OTHER_FIX)}})
    upstream.commit("Fix", {"a.txt": numbered(n10=FIX, n30=OTHER_FIX)})
    backout = upstream.commit("Tidy", {"a.txt": FIXED})
    assert (judged(patchq).verdict, judged(patchq).reverted_by) == ("partial", backout)


def test_a_removed_import_that_other_work_brings_back_is_a_question(patchq, upstream):
    upstream.commit("Import", {"m.py": "import copy\n" + numbered()}, tag="v2")
    carry(patchq, upstream, {"fix": {"m.py": FIXED}}, base="v2")
    landing = upstream.commit("Fix", {"m.py": FIXED})
    back = upstream.commit("Copy", {"m.py": "import copy\n" + numbered(n10=FIX, n30="copy.copy(plan)")})
    found = judged(patchq)
    assert (found.verdict, found.upstream_commit, found.reverted_by) == ("likely-upstreamed", landing, back)


def test_a_new_file_that_was_deleted_again(patchq, upstream):
    carry(patchq, upstream, {"fix": {"new.txt": FIX + "\n"}})
    upstream.commit("Add", {"new.txt": FIX + "\n"})
    backout = upstream.commit("Tidy", {"new.txt": None})
    assert (judged(patchq).verdict, judged(patchq).reverted_by) == ("applies", backout)


def test_a_relanding_names_the_last_landing(patchq, upstream):
    carry(patchq, upstream, {"fix": {"a.txt": FIXED}})
    upstream.commit("Fix", {"a.txt": FIXED})
    upstream.commit("Revert", {"a.txt": numbered()})
    again = upstream.commit("Reland", {"a.txt": FIXED})
    found = judged(patchq)
    assert (found.verdict, found.upstream_commit, found.reverted_by) == ("upstreamed", again, None)


def test_a_dropped_patch_that_is_reverted_later_can_be_brought_back(patchq, upstream):
    patchq.carry(upstream, "v1", {"fix": {"a.txt": FIXED}})
    upstream.commit("Fix and more", {"a.txt": FIXED, "more.txt": "more\n"}, tag="v2")
    patchq("rebase", "lib", "--onto", "v2")
    assert "dropped because" not in patchq("status", "--version", "v2").stderr
    backout = upstream.commit("Tidy", {"a.txt": numbered()}, tag="v3")
    assert backout[:12] in patchq("status", "--version", "v2").stderr
    (patch,) = patchq.json("rebase", "lib", "--onto", "v3")["resurfaced"]
    assert (patch["name"], patch["reverted_by"]) == ("fix", backout)
    patchq(*patch["advice"].split()[1:])
    series = (patchq.root / "series/lib/v3/series.yaml").read_text()
    assert "fix.patch" in series
    assert "upstream_commit" not in series


def test_a_rebase_backwards_warns_of_a_dropped_patch(patchq, upstream):
    patchq.carry(upstream, "v1", {"fix": {"a.txt": FIXED}})
    upstream.commit("Other", {"more.txt": "more\n"}, tag="v1.1")
    upstream.commit("Fix", {"a.txt": FIXED}, tag="v2")
    patchq("rebase", "lib", "--onto", "v2")
    assert "doesn't have that" in patchq("rebase", "lib", "--onto", "v1.1", "--dry-run").stderr
