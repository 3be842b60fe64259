"""Every format renders the same document, so each has the same facts."""

import csv
import io
import re
from dataclasses import replace

import pytest

from patchq.model.bumping import BumpResult
from patchq.model.results import RebaseResult
from patchq.model.series import Base, PatchEntry
from patchq.model.status import PatchStatus, SeriesStatus, StatusResult
from patchq.model.verdicts import CommitInfo, Conflict, ConflictKind, Judgement, Suggestion, Verdict
from patchq.report.bump import bump_document
from patchq.report.csv import render_csv
from patchq.report.html import render_html
from patchq.report.json_data import rebase_data
from patchq.report.markdown import render_markdown
from patchq.report.rebase import rebase_document
from patchq.report.status import status_document
from patchq.report.text import render_text

CONFLICT = Conflict(
    "src/a.c",
    ConflictKind.CONTENT,
    lines=((7, 9),),
    changed_by=(CommitInfo("c" * 40, "Rework the loop"),),
    suggestion="adjacent lines",
    suggestions=(Suggestion("s1d", "adjacent lines", "-old\n+new\n"),),
)
LATER = (CommitInfo("a" * 40, "Rewrite it"), CommitInfo("b" * 40, "Tune it"))
PATCHES = (
    Judgement("plain", "Plain", Verdict.UPSTREAMED, "landed"),
    Judgement("reworked", "Reworked", Verdict.UPSTREAMED, "landed", changed_by=LATER),
    Judgement("clash", "Clash", Verdict.CONFLICT, "conflicts in src/a.c", conflicts=(CONFLICT,)),
)
REBASE = RebaseResult("lib", "v2", "v1", Base("v2", "f" * 40), PATCHES, dry_run=True)
STATUSES = tuple(PatchStatus(**vars(patch), entry=PatchEntry(patch.name)) for patch in PATCHES)
DOCUMENTS = {
    "rebase": rebase_document(REBASE),
    "bump": bump_document(BumpResult((REBASE,), dry_run=True)),
    "status": status_document(StatusResult((SeriesStatus("lib", "v1", "main", "f" * 40, STATUSES),))),
}


@pytest.mark.parametrize("render", [render_text, render_markdown, render_html, render_csv])
@pytest.mark.parametrize("command", DOCUMENTS)
def test_every_format_has_the_evidence(command, render):
    text = render(DOCUMENTS[command])
    for fact in ("src/a.c:7-9", "c" * 12, "Rework the loop", "s1d", "a" * 12, "Rewrite it", "b" * 12):
        assert fact in text


@pytest.mark.parametrize("render", [render_text, render_markdown, render_html])
@pytest.mark.parametrize("command", DOCUMENTS)
def test_patches_that_upstream_changed_later_have_their_own_heading(command, render):
    without_contents = re.sub("<nav.*</nav>", "", render(DOCUMENTS[command]))
    above, _, below = without_contents.partition("and upstream changed them later")
    assert "reworked" not in above
    assert "reworked" in below.partition("Needs nothing")[0]
    assert "plain" not in below.partition("Needs nothing")[0]


def test_changed_by_in_json_and_csv():
    ids = ["a" * 40, "b" * 40]
    assert [patch["changed_by"] for patch in rebase_data(REBASE)["patches"]] == [[], ids, []]
    rows = list(csv.DictReader(io.StringIO(render_csv(DOCUMENTS["rebase"]))))
    assert [row["changed_by"].split() for row in rows] == [[], ids, []]


def test_the_released_csv_columns_come_first_even_with_no_rows():
    released = "name,origin,author,subject,verdict,upstream_commit,evidence,decision,reason,position,series,"
    assert render_csv(rebase_document(replace(REBASE, patches=()))).startswith(released)
    assert render_csv(status_document(StatusResult(()))).startswith(released)
