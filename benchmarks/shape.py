"""Generates a repository of PyTorch's shape, and a series for it."""

import random
import subprocess
from dataclasses import dataclass
from pathlib import Path

WORDS = ["tensor", "stream", "kernel", "device", "layout", "stride", "buffer", "launch", "handle", "result"]
LINES = 200
# Patches and upstream keep to their own parts of a file, so that git's rebase runs through as well.
PATCHED_LINE = 20
FIRST_UPSTREAM_LINE = 40


@dataclass(frozen=True)
class Shape:
    files: int = 20_000
    commits: int = 4_000
    patches: int = 20
    landed: int = 3


def generate_one_file(folder: Path, patches: int) -> None:
    """The same for a series whose patches each add a line to one table, right below the one before.

    Upstream edits the rest of the file 50 times, and takes the first tenth of the series as one commit.
    """
    rng = random.Random(1)
    lines = [f"    {rng.choice(WORDS)}_{number} = {rng.choice(WORDS)}();\n" for number in range(2000)]
    rows = [f'    add_target("target_{number}");\n' for number in range(patches)]

    def commit(branch, subject, count, start=""):
        text = "".join([*lines[:PATCHED_LINE], *rows[:count], *lines[PATCHED_LINE:]])
        header = f"commit refs/heads/{branch}\ncommitter Dev <dev@example.org> 1700000000 +0000\n"
        file = f"M 100644 inline table.cpp\ndata {len(text)}\n{text}\n"
        return f"{header}data {len(subject)}\n{subject}\n{start}{file}"

    script = [commit("main", "Start", 0), "reset refs/tags/old\nfrom refs/heads/main\n"]
    for number in range(patches):
        script.append(
            commit("series", f"Patch {number}", number + 1, "" if number else "from refs/tags/old\n")
        )
    for number in range(50):
        lines[rng.randrange(FIRST_UPSTREAM_LINE, len(lines))] = f"    work_{number}();\n"
        script.append(commit("main", f"Work {number}", patches // 10 * (number > 25)))
    script.append("reset refs/tags/new\nfrom refs/heads/main\n")
    git = ["git", "-C", folder / "upstream"]
    subprocess.run(["git", "init", "-q", "-b", "main", folder / "upstream"], check=True)
    subprocess.run([*git, "fast-import", "--quiet"], input="".join(script), text=True, check=True)
    subprocess.run([*git, "format-patch", "-q", "-o", folder / "patches", "old..series"], check=True)


def generate_conflict(folder: Path, items: int, separator: str) -> None:
    """The same for one patch with one conflict: both sides edit a table all through, in different columns.

    With a space as the separator, the whole table is one line.
    """

    def commit(branch, left, right, start=""):
        text = (
            separator.join(f"{left}_{n}, row_{n}, of_{n}, table, {right}_{n}," for n in range(items)) + "\n"
        )
        header = f"commit {branch}\ncommitter Dev <dev@example.org> 1700000000 +0000\ndata 4\nEdit\n"
        return f"{header}{start}M 100644 inline table.txt\ndata {len(text)}\n{text}\n"

    script = [
        commit("refs/tags/old", "left", "right"),
        commit("refs/heads/series", "left", "patched", "from refs/tags/old\n"),
        commit("refs/heads/main", "upstream", "right", "from refs/tags/old\n"),
        "reset refs/tags/new\nfrom refs/heads/main\n",
    ]
    git = ["git", "-C", folder / "upstream"]
    subprocess.run(["git", "init", "-q", "-b", "main", folder / "upstream"], check=True)
    subprocess.run([*git, "fast-import", "--quiet"], input="".join(script), text=True, check=True)
    subprocess.run([*git, "format-patch", "-q", "-o", folder / "patches", "old..series"], check=True)


def generate(folder: Path, shape: Shape) -> None:
    """Writes `folder/upstream`, with the tags `old` and `new`, and `folder/patches`."""
    rng = random.Random(1)
    paths = [f"part{n % 20}/area{n // 20 % 10}/unit{n // 200 % 8}/file{n}.cpp" for n in range(shape.files)]
    patched = rng.sample(paths, 2 * shape.patches)
    others = sorted(set(paths).difference(patched))
    changed: dict[str, list[str]] = {}

    def line(source: random.Random) -> str:
        name = f"{source.choice(WORDS)}_{source.randrange(10**6)}"
        return f"    {name} = {source.choice(WORDS)}({source.randrange(99)});\n"

    def original(path: str) -> list[str]:
        source = random.Random(path)
        return [line(source) for _ in range(LINES)]

    def with_patch(path: str, lines: list[str]) -> list[str]:
        return [*lines[:PATCHED_LINE], f'    enable_new_target("{path}");\n', *lines[PATCHED_LINE + 1 :]]

    repository = folder / "upstream"
    subprocess.run(["git", "init", "-q", "-b", "main", repository], check=True)
    importer = subprocess.Popen(
        ["git", "-C", repository, "fast-import", "--quiet"], stdin=subprocess.PIPE, text=True
    )
    clock = iter(range(1_700_000_000, 2_000_000_000, 600))

    def commit(branch, subject, files, start=""):
        write = importer.stdin.write
        write(f"commit refs/heads/{branch}\ncommitter Dev <dev@example.org> {next(clock)} +0000\n")
        write(f"data {len(subject)}\n{subject}\n{start}")
        for path, lines in files:
            write(f"M 100644 inline {path}\ndata {sum(map(len, lines))}\n{''.join(lines)}\n")

    commit("main", "Start", ((path, original(path)) for path in paths))
    importer.stdin.write("reset refs/tags/old\nfrom refs/heads/main\n")
    for number in range(shape.patches):
        files = [(path, with_patch(path, original(path))) for path in patched[2 * number : 2 * number + 2]]
        commit("series", f"Patch {number}", files, "" if number else "from refs/tags/old\n")
    landings = dict(
        zip(
            rng.sample(range(shape.commits), shape.landed),
            rng.sample(range(shape.patches), shape.landed),
            strict=True,
        )
    )
    for number in range(shape.commits):
        if number in landings:
            touched = patched[2 * landings[number] : 2 * landings[number] + 2]
            changed |= {path: with_patch(path, changed.get(path) or original(path)) for path in touched}
        else:
            touched = rng.sample(others, 3) + rng.sample(patched, number % 10 == 0)
            for path in touched:
                lines = changed[path] = changed.get(path) or original(path)
                at = rng.randrange(FIRST_UPSTREAM_LINE, len(lines))
                lines[at : at + 1] = [line(rng) for _ in range(rng.randint(1, 2))]
        commit("main", f"Work {number} (#{number})", ((path, changed[path]) for path in touched))
    importer.stdin.write("reset refs/tags/new\nfrom refs/heads/main\n")
    importer.stdin.close()
    if importer.wait():
        raise SystemExit("git fast-import failed")
    for command in (
        ["repack", "-adfq"],  # packed as a clone is, and with no commit graph, which a clone lacks too
        ["format-patch", "-q", "-o", folder / "patches", "old..series"],
        ["config", "uploadpack.allowFilter", "true"],
    ):
        subprocess.run(["git", "-C", repository, *command], check=True)
