"""Every number that a verdict depends on, with its reason."""

# Recognising a hunk

# Lines whose words have this many characters don't turn up by chance, even away from their neighbours.
DISTINCTIVE_CHARACTERS = 16
# Lines are near a hunk up to this distance. Short added lines count as in place only that near.
NEARBY_LINES = 4

# Following code that moves

# So many lines on each side of a hunk identify its code: about half a screen, and less than most files.
SURROUNDING_LINES = 12
# Code has moved when this share of its words turns up in one place. Moves often come with small edits.
MOVED_SHARE = 0.5

# Bounds on the work. They count steps and not seconds, so that results repeat.

# A search for moved code reads at most this many files, which a remote upstream must send.
MOST_FILES_SEARCHED = 100
# A patch's hunks are followed through history for a few seconds' worth of the tracker's steps. The hunks
# that are left get the cheap proof, or a question.
MOST_STEPS_FOR_A_PATCH = 60_000
# A text with more hunks, such as a translation, was generated anew. It is judged as a whole.
MOST_HUNKS_IN_PROSE = 40

# Weighing what came after a landing

# When more of the old code than this goes with a hunk, the hunk's reason to exist has gone too.
FEW_NEIGHBOURS = 2
# A part of a patch is a lesser one below this share, both of its hunks and of its size.
LESSER_SHARE = 0.5
# A commit that does nothing else may take back the very line that matters. Below this share it is a fixup.
SLIGHT_SHARE = 0.2
# Code that shares no word with the lines that it replaces is a rewrite from this many words on.
# A stub such as `do_nothing()` has fewer.
WORDS_OF_NEW_CODE = 3
# Two plain words this much alike are one word, spelled better.
SAME_WORD_RATIO = 0.9
# A target lacks a dropped patch when more than this share of it is missing.
LACKING_SHARE = 0.5

# Look-alikes. They only ever stop a rebase, so these numbers trade questions against missed landings.

# The least score of a commit that is taken for the edited form of a patch that conflicts.
ALIKE = 0.55
# A PR number, commit id or subject that both share makes less resemblance enough.
ALIKE_WITH_HINT = 0.3
# A clean merge speaks for carrying the patch, so it takes more.
ALIKE_DESPITE_CLEAN_MERGE = 0.8
# A large commit has most common words by chance. Its score is halved unless it has this share of the
# patch's lines, or the patch has this share of its words.
FOCUS = 0.5
# With no line in common it takes this many words, as two different edits of one line share a word or two.
WORDS_WITHOUT_A_LINE = 4
# With this share of a patch in one commit, and this many hunks, a leftover that says nothing new was
# probably cut in review.
NEARLY_ALL = 0.9
HUNKS_FOR_NEARLY_ALL = 6
# Carrying a patch would double it when the file has gained more than this share of its lines.
DOUBLED_SHARE = 0.5

# Squashes

# A patch is tried together with at most this many fixups, which is more than a pull request usually has.
MOST_FIXUPS = 40
# Each try follows the combined change through history, so only the likeliest few are made.
MOST_SQUASH_TRIES = 4
