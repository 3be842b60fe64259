"""Times patchq beside git and StGit, as whole processes. docs/benchmarks.md gives the method.

Usage: run.py WORK_DIR [--runs N] [--miopen CLONE] [--migraphx CLONE] [--only JOB]...
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from shape import Shape, generate, generate_conflict, generate_one_file

PATCHQ = shutil.which("patchq", path=Path(sys.executable).parent) or "patchq"
REBASE = [PATCHQ, "rebase", "lib", "--version", "old", "--onto", "new"]


def run(commands, cwd, allowed=(0,)):
    """Gives the seconds that the commands took, the most memory that one used in MB, and their stderr."""
    peak, errors, started = 0, b"", time.perf_counter()
    for command in commands:
        with subprocess.Popen(command, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as child:
            errors += child.stderr.read()
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in allowed:
            raise SystemExit(f"{command} failed:\n{errors.decode()}")
        peak = max(peak, usage.ru_maxrss / 1024)
    return time.perf_counter() - started, peak, errors.decode()


def compare(jobs, runs):
    """Runs `{name: job}` in turns, so that each meets the same machine, and prints the medians."""
    samples = {name: [] for name in jobs}
    for _ in range(runs + 1):
        for name, job in jobs.items():
            samples[name].append(job())
    medians = {}
    for name, found in samples.items():
        times = [sample[0] for sample in found[1:]]  # the first round only warms the disk cache
        medians[name] = statistics.median(times)
        memory = max(sample[1] for sample in found)
        print(
            f"{name:36} {medians[name]:7.3f} s  ({min(times):.3f} to {max(times):.3f})  {memory:5.0f} MB",
            flush=True,
        )
    return medians


def generated(work, shape):
    folder = work / f"{shape.commits}-commits-{shape.patches}-patches"
    if not (folder / "patches").exists():
        shutil.rmtree(folder, ignore_errors=True)
        # In a process of its own, since a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(generate, folder, shape).result()
    return folder


def workspace(folder, url, patches, base="old", name="workspace"):
    place = folder / name
    shutil.rmtree(place, ignore_errors=True)
    place.mkdir(parents=True)
    add = [PATCHQ, "add", "lib", "--url", url, "--branch", "main"]
    return place, run(
        [[PATCHQ, "init"], add, [PATCHQ, "import", "lib", patches, "--base", base, "--version", "old"]], place
    )


def cold_rebase(place, command=REBASE, allowed=(0,)):
    def job():
        shutil.rmtree(os.environ["PATCHQ_CACHE_DIR"], ignore_errors=True)
        shutil.rmtree(place / "series/lib/new", ignore_errors=True)
        shutil.rmtree(place / ".patchq/rebase", ignore_errors=True)
        return run([command], place, allowed)

    return job


def peers(work, options):
    folder = generated(work, Shape())
    checkout, patches = folder / "upstream", sorted((folder / "patches").iterdir())
    place, _ = workspace(folder, checkout, folder / "patches")
    watched, _ = workspace(folder, checkout, folder / "patches", name="watched")

    def in_checkout(*commands):
        def job():
            branch = f"run-{time.time_ns()}"
            run([["git", "checkout", "-qf", "-b", branch, "old"], ["git", "status"], ["sync"]], checkout)
            return run(commands, checkout)

        return job

    def repeated_status():
        run([[PATCHQ, "status"]], watched)
        return run([[PATCHQ, "status"]], watched)

    jobs = {
        "git am, rebase, format-patch": in_checkout(
            ["git", "am", "-q", *patches],
            ["git", "rebase", "-q", "new"],
            ["git", "format-patch", "-o", folder / "git-out", "new"],
        ),
        "patchq rebase": cold_rebase(place),
        "patchq status, repeated": repeated_status,
        "patchq list": lambda: run([[PATCHQ, "list"]], place),
    }
    if shutil.which("stg"):
        (folder / "series").write_text("".join(f"patches/{patch.name}\n" for patch in patches))
        jobs["stg import, rebase --merged, export"] = in_checkout(
            ["stg", "init"],
            ["stg", "import", "--series", folder / "series"],
            ["stg", "rebase", "--merged", "new"],
            ["stg", "export", "--dir", folder / "stg-out"],
        )
    git, rebase, status, *_ = compare(jobs, options.runs).values()
    print(f"rebase is {git / rebase:.1f} times faster than git, and status {git / status:.1f} times")


def scaling(work, options):
    shapes = {"the base shape": Shape(), "10 times the patches": replace(Shape(), patches=200, landed=30)}
    shapes["10 times the commits"] = replace(Shape(), commits=40_000)
    folders = {name: generated(work, shape) for name, shape in shapes.items()}
    jobs = {name: cold_rebase(workspace(f, f / "upstream", f / "patches")[0]) for name, f in folders.items()}
    base, patches, commits = compare(jobs, options.runs).values()
    print(
        f"{patches / base:.1f} times the time for the patches, and {commits / base:.1f} times for the commits"
    )


def one_file(work, options):
    jobs = {}
    for patches in (20, 200):
        folder = work / f"one-file-{patches}-patches"
        if not (folder / "patches").exists():
            generate_one_file(folder, patches)
        place, _ = workspace(folder, folder / "upstream", folder / "patches")
        jobs[f"{patches} patches in one file"] = cold_rebase(place, allowed=(0, 1))
    few, many = compare(jobs, options.runs).values()
    print(f"{many / few:.1f} times the time for 10 times the patches")


def large_conflict(work, options):
    """The smaller sizes are searched for a suggestion, and the largest is past the bound on that search."""
    for kind, separator in (("lines", "\n"), ("items in one line", " ")):
        jobs = {}
        for items in (100, 1_000, 10_000, 100_000):
            folder = work / f"conflict-{items}-{kind.split()[0]}"
            if not (folder / "patches").exists():
                generate_conflict(folder, items, separator)
            place, _ = workspace(folder, folder / "upstream", folder / "patches")
            jobs[f"conflict of {items} {kind}"] = cold_rebase(place, allowed=(1,))
        times = compare(jobs, options.runs).values()
        growth = ", ".join(f"{larger / smaller:.1f}" for smaller, larger in pairwise(times))
        print(f"{growth} times the time for each 10 times the {kind}")


def projects(work, options):
    """Bumps 6 and 60 projects. Each has a clone of its own, 20 patches, and a `default` that must move."""
    folder = generated(work, Shape(files=2_000, commits=400))
    first, _ = workspace(folder, folder / "upstream", folder / "patches")
    jobs, peaks = {}, {}
    for number in (6, 60):
        start, place = folder / f"{number}-projects", folder / f"{number}-bumped"
        shutil.rmtree(start, ignore_errors=True)
        entries = []
        for name in (f"lib{index}" for index in range(number)):
            if not (clone := folder / "clones" / name).exists():
                run([["git", "clone", "-q", "--bare", folder / "upstream", clone]], folder)
                run([["git", "tag", "v2.0", "new"]], clone)
            shutil.copytree(first / "series/lib", start / "series" / name)
            entries.append(f"  {name}:\n    url: '{clone}'\n    default: old\n")
        (start / "upstream-map.yaml").write_text("format: 1\nprojects:\n" + "".join(entries))

        def job(start=start, place=place, number=number):
            for stale in (place, os.environ["PATCHQ_CACHE_DIR"]):
                shutil.rmtree(stale, ignore_errors=True)
            shutil.copytree(start, place)
            sample = run([[PATCHQ, "bump"]], place)
            if len(list(place.glob("series/*/v2.0"))) != number:
                raise SystemExit(f"the bump in {place} left projects out")
            peaks[number] = max(peaks.get(number, 0), sample[1])
            return sample

        jobs[f"bump of {number} projects"] = job
    few, many = compare(jobs, options.runs).values()
    print(f"{many / few:.1f} times the time and {peaks[60] / peaks[6]:.1f} times the memory")


def release_branch(work, options):
    """Carries AMDMIGraphX's 6.4 branch onto 7.0. Git skips each conflict, to see every commit too."""
    if not options.migraphx:
        return
    clone, folder = options.migraphx.resolve(), work / "migraphx"
    old, new = (f"release/rocm-rel-{version}" for version in ("6.4", "7.0"))
    tips = subprocess.check_output(["git", "-C", clone, "rev-parse", old, new], text=True).split()
    shutil.rmtree(folder, ignore_errors=True)
    (place := folder / "workspace").mkdir(parents=True)
    bring_in = [PATCHQ, "import", "lib", "--range", f"{new}...{old}", "--version", "old"]
    run([[PATCHQ, "init"], [PATCHQ, "add", "lib", "--url", clone], bring_in], place)
    run([["git", "clone", "-q", "--shared", "--no-checkout", clone, "peer"]], folder)
    rebase = cold_rebase(place, [PATCHQ, "rebase", "lib", "--onto", new, "--as", "new"], (1,))

    def with_git():
        run([["git", "checkout", "-qf", "--detach", tips[0]]], folder / "peer")
        samples = [run([["git", "rebase", "-q", tips[1]]], folder / "peer", (0, 1))]
        while (folder / "peer/.git/rebase-merge").exists():
            samples.append(run([["git", "rebase", "--skip"]], folder / "peer", (0, 1)))
        return sum(sample[0] for sample in samples), max(sample[1] for sample in samples)

    def settle():
        return run([[PATCHQ, "rebase", "lib", "--accept-likely"]], place, (1,))

    compare(
        {"branch: git rebase": with_git, "branch: patchq rebase": rebase, "branch: next step": settle},
        options.runs,
    )


def megabytes(folder):
    return sum(file.stat().st_size for file in Path(folder).rglob("*") if file.is_file()) / 1e6


def remote(work, _options):
    folder = generated(work, Shape())
    url = (folder / "upstream").as_uri()
    shutil.rmtree(os.environ["PATCHQ_CACHE_DIR"], ignore_errors=True)
    place, imported = workspace(folder, url, folder / "patches", name="remote")
    for name, (seconds, _, log) in (("import", imported), ("rebase", run([REBASE], place))):
        print(f"remote {name}: {seconds:.1f} s, {log.count(' file(s) from ')} blob fetches")
    shutil.rmtree(folder / "clone", ignore_errors=True)
    run([["git", "clone", "-q", url, "clone"]], folder)
    sizes = map(megabytes, (os.environ["PATCHQ_CACHE_DIR"], folder / "clone/.git", folder / "clone"))
    print("cache {:.0f} MB; a full clone {:.0f} MB, or {:.0f} MB with its checkout".format(*sizes))


def large_patch(work, options):
    """A 50 MB patch that adds a tuning table, beside one that edits a source file."""
    folder = generated(work, Shape())
    rows = 1_060_000
    patch = folder / "large" / "table.patch"
    patch.parent.mkdir(exist_ok=True)
    with patch.open("w") as out:
        out.write(f"--- /dev/null\n+++ b/tuning.yaml\n@@ -0,0 +1,{rows} @@\n")
        for n in range(rows):
            out.write(
                f"+  - [{n * 7 % 8192}, {n * 13 % 8192}, {n}, {n * 31 % 977}.{n % 100}, kernel_{n % 1013}]\n"
            )
    shutil.copy(min((folder / "patches").iterdir()), patch.parent)
    print(f"the patch has {patch.stat().st_size / 1e6:.0f} MB")
    place, _ = workspace(folder, folder / "upstream", patch.parent, name="large-workspace")

    def import_again():
        shutil.rmtree(place / "series/lib/again", ignore_errors=True)
        return run([[PATCHQ, "import", "lib", patch, "--base", "old", "--version", "again"]], place)

    compare({"large patch: import": import_again, "large patch: rebase": cold_rebase(place)}, options.runs)


def real_history(work, options):
    """Carries MIOpen's first 20 commits after rocm-5.7.1 to its tip, less their kernel databases."""
    if not options.miopen:
        return
    clone, folder = options.miopen.resolve(), work / "miopen"
    shutil.rmtree(folder, ignore_errors=True)

    def git(*args):
        return subprocess.check_output(["git", "-C", clone, *args], text=True).split()

    base = git("merge-base", "rocm-5.7.1", "develop")[0]
    commits = git("rev-list", "--first-parent", "--reverse", f"{base}..develop")
    git("format-patch", "-o", folder / "patches", f"{base}..{commits[19]}", "--", ".", ":!src/kernels")
    place, _ = workspace(folder, clone, folder / "patches", base)
    command = [PATCHQ, "rebase", "lib", "--onto", "develop", "--dry-run"]
    compare({f"MIOpen, {len(commits)} commits": lambda: run([command], place, (0, 1))}, options.runs)


def main():
    jobs = {
        job.__name__: job
        for job in (
            peers,
            scaling,
            one_file,
            large_conflict,
            projects,
            release_branch,
            remote,
            real_history,
            large_patch,
        )
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for the generated repositories, which are reused")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--miopen", type=Path, help="a clone of ROCm/MIOpen")
    parser.add_argument("--migraphx", type=Path, help="a bare clone of ROCm/AMDMIGraphX")
    parser.add_argument("--only", action="append", choices=jobs)
    options = parser.parse_args()
    work = options.work.resolve()
    os.environ |= {"PATCHQ_CACHE_DIR": str(work / "cache"), "GIT_CONFIG_GLOBAL": str(work / "gitconfig")}
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    work.mkdir(parents=True, exist_ok=True)
    (work / "gitconfig").write_text("[user]\nname = Dev\nemail = dev@example.org\n[gc]\nauto = 0\n")
    for name in options.only or jobs:
        jobs[name](work, options)


if __name__ == "__main__":
    main()
