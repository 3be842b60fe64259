"""Results whose every text is hostile."""

from patchq.model.pulls import PullState, PullStatus
from patchq.model.review import Excerpt, Note, PatchChange, PatchReview, Review, SeriesReview
from patchq.model.series import Base, PatchEntry
from patchq.model.status import PatchStatus, SeriesStatus, StatusResult
from patchq.model.verdicts import Verdict

HOSTILE = (
    "<script>document.title='x'</script></details> | \\| `` ` @everyone #12 ![i](//localhost/i) "
    "**b** _e_ &amp; www.example.org \x1b[31m\u202e\udcff"
)
DIFF = (
    f"diff --git a/f b/f\n--- a/{HOSTILE}\n+++ b/{HOSTILE}\n@@ -1,3 +1,3 @@\n ```\n"
    f"-keep old word\n+keep new word\n {HOSTILE}{'w' * 300}\n"
)


def review(patches=1, diff=DIFF):
    patch = PatchReview(
        HOSTILE,
        HOSTILE,
        PatchChange.MODIFIED,
        details=(HOSTILE,),
        notes=(Note("watch", HOSTILE),),
        diffs=(Excerpt("The source", diff),),
        upstream_commit="1" * 40,
        commit_url="javascript:alert(1)",
    )
    lost = PatchReview("last", "Last", PatchChange.REMOVED, notes=(Note("lost", "It is still needed."),))
    bases = Base("v1", "1" * 40), Base(HOSTILE, "2" * 40)
    link = "https://example.org/a)b @c"
    series = SeriesReview(
        "lib", "v2", PatchChange.ADDED, HOSTILE, *bases, link, (*[patch] * patches, lost), (HOSTILE,)
    )
    return Review(HOSTILE, "HEAD", (series,), (HOSTILE,))


def status():
    def patch(verdict, pr=None):
        return PatchStatus(
            HOSTILE, HOSTILE, verdict, HOSTILE, entry=PatchEntry(HOSTILE), released_in=HOSTILE, pr=pr
        )

    sent = patch(Verdict.APPLIES, PullStatus("javascript:alert(1)", PullState.OPEN))
    patches = (patch(Verdict.CONFLICT), patch(None), sent, patch(Verdict.UPSTREAMED))
    judged = SeriesStatus("lib", "v1", HOSTILE, "1" * 40, patches, landed_earlier=2)
    return StatusResult((judged, SeriesStatus("lib", "v2", error=HOSTILE)))
