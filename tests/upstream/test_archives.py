import functools
import hashlib
import http.server
import io
import stat
import struct
import sys
import tarfile
import threading
import zipfile
import zlib

import pytest
import yaml

from patchq.upstream.archives import members
from tests.support.cli import verdicts
from tests.support.repo import Repo, numbered

FILES = {"src/a.c": numbered(), "src/b.c": numbered(word="other"), ".gitignore": "configure\n"}
GENERATED = {"configure": numbered(word="generated")}


def pack(path, files, top="lib/", extra=()):
    """`extra` holds more members, each as the fields of a TarInfo."""
    path.parent.mkdir(exist_ok=True)
    with tarfile.open(path, "w:" + path.suffix.replace(".tar", "").lstrip(".")) as tar:
        for name, text in files.items():
            info = tarfile.TarInfo(top + name)
            info.size, info.mode = len(text), 0o755 if name == "configure" else 0o644
            tar.addfile(info, io.BytesIO(text.encode()))
        for fields in extra:
            info = tarfile.TarInfo()
            for field, value in fields.items():
                setattr(info, field, value)
            tar.addfile(info)
    return path


def link(name, target, kind=tarfile.SYMTYPE):
    return {"name": name, "linkname": target, "type": kind}


def edit(folder, name, path, line, word):
    file = folder / f"{name}.patch"
    context = [f" {word} number {number}\n" for number in (line - 1, line + 1)]
    hunk = (
        f"@@ -{line - 1},3 +{line - 1},3 @@\n{context[0]}-{word} number {line}\n+{name} fixed\n{context[1]}"
    )
    file.write_text(f"--- a/{path}\n+++ b/{path}\n{hunk}")
    return file


@pytest.fixture
def queue(tmp_path):
    return [edit(tmp_path, "one", "src/a.c", 5, "line"), edit(tmp_path, "two", "configure", 9, "generated")]


@pytest.fixture
def start(patchq, queue, tmp_path):
    def run(template=tmp_path / "dl/lib-{version}.tar.gz", *more, code=0):
        patchq("init")
        patchq("add", "lib", "--archive", template, *more)
        return patchq("import", "lib", *queue, "--base", "1.0", code=code)

    return run


def base_of(patchq, version):
    return yaml.safe_load((patchq.root / f"series/lib/{version}/series.yaml").read_text())["base"]


@pytest.mark.parametrize("kind", ["tar", "tar.gz", "tar.xz", "tar.bz2", "zip"])
def test_the_tree_is_what_unpacking_gives(patchq, start, tmp_path, upstream, kind):
    archive = tmp_path / f"lib-1.0.{kind}"
    if kind == "zip":
        with zipfile.ZipFile(archive, "w") as out:
            for name, text in {**FILES, **GENERATED, "same": FILES["src/b.c"], "src/link": "../same"}.items():
                info = zipfile.ZipInfo(f"lib/{name}")
                info.external_attr = {"configure": 0o755, "src/link": stat.S_IFLNK}.get(name, 0o644) << 16
                out.writestr(info, text)
    else:
        links = [link("./lib/src/link", "../same"), link("lib/same", "lib/src/b.c", tarfile.LNKTYPE)]
        pack(archive, {**FILES, **GENERATED, ".git/HEAD": "x"}, extra=links)
    start(f"../lib-{{version}}.{kind}")
    patched = {"src/a.c": numbered(n5="one fixed"), "configure": numbered(word="generated", n9="two fixed")}
    upstream.write({**FILES, **patched, "same": FILES["src/b.c"]})
    (upstream.path / "configure").chmod(0o755)
    (upstream.path / "src/link").symlink_to("../same")
    upstream.git("add", "-fA")
    assert patchq.json("export")["exports"][0]["tree"] == upstream.git("write-tree")
    assert base_of(patchq, "1.0")["sha256"] == hashlib.sha256(archive.read_bytes()).hexdigest()


def test_every_command_works_on_archives_alone(patchq, start, tmp_path):
    pack(tmp_path / "dl/lib-1.0.tar.gz", {**FILES, **GENERATED})
    start()
    assert "judged against 1.0" in patchq("status").stderr
    landed = {"src/a.c": numbered(n5="one fixed", n30="new")}
    pack(tmp_path / "dl/lib-1.1.tar.gz", {**FILES, **GENERATED, **landed}, top="")
    expected = {"one": "upstreamed", "two": "applies"}
    assert verdicts(patchq.json("status")["series"][0]) == expected
    assert patchq.json("show", "lib", "one")["upstream_commit"] is None
    workspace = Repo(patchq.root)
    workspace.git("init", "-q")
    workspace.commit("start")
    assert verdicts(patchq.json("rebase", "lib", "--onto", "1.1")) == expected
    assert b"landed: true" in patchq.files()["lib/1.1/series.yaml"]
    assert "one" in patchq("diff", "HEAD").stdout
    assert "lib-{version}" in patchq("list").stdout
    patchq("check")
    patchq("cache", "clear")
    patchq("checkout", "lib", tmp_path / "tree")
    patchq("cache", "clear")
    tree = Repo(tmp_path / "tree")
    tree.commit("three", {"src/b.c": numbered(word="other", n3="three")})
    tree.git("fsck")
    patchq("save", tree.path)
    patchq("copy", "lib", "three", "--from", "1.1", "--to", "1.0")
    patchq("export", "--format", "branch", "--out", tmp_path / "fork")
    assert Repo(tmp_path / "fork").tree("patchq/lib/1.1") == tree.tree()
    assert "`url`" in patchq("pick", "lib", "abcdef1", code=2).stderr
    assert "`url`" in patchq("pr", "lib", "two", "--dry-run", code=2).stderr


def test_a_conflict_between_archives_is_settled_as_any_other(patchq, start, tmp_path):
    pack(tmp_path / "dl/lib-1.0.tar.gz", {**FILES, **GENERATED})
    pack(tmp_path / "dl/lib-2.0.tar.gz", {**FILES, **GENERATED, "src/a.c": numbered(n5="something else")})
    start()
    assert verdicts(patchq.json("rebase", "lib", "--onto", "2.0", code=1))["one"] == "conflict"
    patchq("cache", "clear")
    patchq("checkout", "lib", tmp_path / "tree", "--pending")
    tree = Repo(tmp_path / "tree")
    tree.write({"src/a.c": numbered(n5="both")})
    tree.git("add", "src/a.c")
    patchq("rebase", "lib", "--continue")
    assert b"+both\n" in patchq.files()["lib/2.0/one.patch"]
    assert base_of(patchq, "2.0")["sha256"] != base_of(patchq, "1.0")["sha256"]


def test_a_url_gives_the_evidence(patchq, start, tmp_path, upstream):
    upstream.commit("start", FILES, tag="lib-1.0")
    landing = upstream.commit("Fix one", {"src/a.c": numbered(n5="one fixed")})
    later = {"src/a.c": numbered(n5="one fixed, and improved")}
    upstream.commit("Improve", later, tag="v1.1")
    pick = upstream.commit("Fix b", {"src/b.c": numbered(word="other", n7="better")})
    pack(tmp_path / "dl/lib-1.0.tar.gz", {**FILES, **GENERATED})
    for version in ("1.1", "1.2"):
        pack(tmp_path / f"dl/lib-{version}.tar.gz", {**FILES, **GENERATED, **later})
    start(tmp_path / "dl/lib-{version}.tar.gz", "--url", upstream.url)
    untagged = patchq("rebase", "lib", "--onto", "1.2", "--dry-run", code=1)
    assert "without history" in untagged.stderr
    report = patchq.json("rebase", "lib", "--onto", "1.1")
    assert verdicts(report) == {"one": "upstreamed", "two": "applies"}
    assert report["patches"][0]["upstream_commit"] == landing
    assert patchq.json("show", "lib", "one", "--version", "1.0")["released_in"] == "v1.1"
    patchq("pick", "lib", pick)
    upstream.commit("Ours", {"src/new.c": "new\n"})
    patchq("import", "lib", "--range", "main~1..main", "--version", "1.1")
    assert verdicts(patchq.json("status", "lib", "--version", "1.1")["series"][0])["fix-b"] == "upstreamed"


def test_a_landing_in_git_that_the_archive_lacks_drops_nothing(patchq, start, tmp_path, upstream):
    upstream.commit("start", FILES, tag="v1.0")
    upstream.commit("Fix one", {"src/a.c": numbered(n5="one fixed")}, tag="v1.1")
    pack(tmp_path / "dl/lib-1.0.tar.gz", {**FILES, **GENERATED})
    pack(tmp_path / "dl/lib-1.1.tar.gz", {**FILES, **GENERATED, "NEWS": "1.1\n"})
    start(tmp_path / "dl/lib-{version}.tar.gz", "--url", upstream.path)
    assert verdicts(patchq.json("rebase", "lib", "--onto", "1.1", code=None))["one"] != "upstreamed"


@pytest.mark.parametrize(
    "command", ["export", "rebase lib --onto 1.0", "import lib ../one.patch --base 1.0 --version x"]
)
def test_a_changed_archive_is_refused(patchq, start, tmp_path, command):
    pack(tmp_path / "dl/lib-1.0.tar.gz", {**FILES, **GENERATED})
    start()
    before = patchq.files()
    pack(tmp_path / "dl/lib-1.0.tar.gz", {**FILES, **GENERATED, "more": "x\n"})
    assert "has changed" in patchq(*command.split(), code=2).stderr
    assert patchq.files() == before


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ([{"name": "lib/../../x"}], "through `..`"),
        ([{"name": "/x"}], "is absolute"),
        ([link("lib/out", "../../x")], "leads outside"),
        ([link("lib/here", "."), link("lib/out", "here/..")], "leads outside"),
        ([link("lib/dir", "src"), {"name": "lib/dir/x"}], "below 'lib/dir'"),
        ([link("lib/hard", "elsewhere", tarfile.LNKTYPE)], "hard link"),
        ([{"name": f"lib/{number}"} for number in range(20)], "limit of 20 members"),
    ],
)
def test_bad_members_are_refused(start, tmp_path, monkeypatch, extra, cause):
    monkeypatch.setattr(members, "MOST_MEMBERS", 20)
    pack(tmp_path / "dl/lib-1.0.tar.gz", FILES, extra=extra)
    assert cause in " ".join(start(code=2).stderr.split())


def test_a_huge_member_is_refused_unread(start, tmp_path):
    info = tarfile.TarInfo("lib/huge")
    info.size = 5 << 30
    (tmp_path / "lib-1.0.tar").write_bytes(info.tobuf())
    assert "4 GiB" in start(tmp_path / "lib-{version}.tar", code=2).stderr


@pytest.mark.parametrize("kind", ["tar", "tar.gz", "tar.xz", "tar.bz2"])
@pytest.mark.parametrize("share", [0, 0.15, 0.5])
def test_a_cut_archive_is_refused(start, tmp_path, kind, share):
    archive = pack(tmp_path / f"lib-1.0.{kind}", {**FILES, **GENERATED})
    whole = archive.read_bytes()
    archive.write_bytes(whole[: int(len(whole) * share)])
    assert "can't be read" in " ".join(start(tmp_path / f"lib-{{version}}.{kind}", code=2).stderr.split())


def tree_of(patchq):
    return patchq.json("export")["exports"][0]["tree"]


def test_a_mac_s_extra_files_are_ignored(patchq, start, tmp_path):
    pack(tmp_path / "dl/lib-1.0.tar.gz", {**FILES, **GENERATED})
    extra = [{"name": "._lib"}, {"name": "lib/src/._a.c"}, {"name": "__MACOSX/lib/x"}]
    pack(tmp_path / "dl/lib-1.1.tar.gz", {**FILES, **GENERATED}, extra=extra)
    start()
    before = tree_of(patchq)
    assert patchq.json("rebase", "lib", "--onto", "1.1")["tree"] == before


def test_a_series_keeps_the_tree_that_an_older_patchq_unpacked(patchq, start, tmp_path, monkeypatch):
    pack(tmp_path / "dl/lib-1.0.tar.gz", {**FILES, **GENERATED}, extra=[{"name": "._lib"}])
    for file in tmp_path.glob("*.patch"):
        file.write_text(file.read_text().replace(" a/", " a/lib/").replace(" b/", " b/lib/"))
    with monkeypatch.context() as older:
        older.setattr(members, "_is_from_a_mac", lambda _path: False)
        start()
        before = tree_of(patchq)
    patchq("cache", "clear")
    assert tree_of(patchq) == before


def test_an_absolute_link_stays_a_link(patchq, start, tmp_path):
    target = tmp_path / "automake/INSTALL"
    pack(tmp_path / "dl/lib-1.0.tar.gz", {**FILES, **GENERATED}, extra=[link("lib/INSTALL", str(target))])
    start()
    patchq("checkout", "lib", tmp_path / "tree")
    assert Repo(tmp_path / "tree").git("ls-tree", "HEAD", "INSTALL").startswith("120000")


def test_parts_of_the_version_and_another_compression(patchq, start, tmp_path):
    pack(tmp_path / "v1.0/lib-1.0.tar.gz", {**FILES, **GENERATED})
    pack(tmp_path / "v1.1/lib-1.1.5.tar.xz", {**FILES, **GENERATED})
    start("../v{major}.{minor}/lib-{version}.tar.gz")
    assert "lib-1.1.5.tar.xz" in "".join(patchq("bump").stderr.split())
    assert base_of(patchq, "1.1.5")["ref"] == "1.1.5"
    assert "no minor number" in patchq("rebase", "lib", "--onto", "2", code=2).stderr


@pytest.mark.parametrize(("top", "strip"), [("pack/lib/", 2), ("", 0)])
def test_strip_sets_the_top_folders(patchq, queue, tmp_path, top, strip):
    pack(tmp_path / "dl/lib-1.0.tar.gz", {"src/a.c": numbered()}, top=top)
    keys = f"archive: '../dl/lib-{{version}}.tar.gz', strip: {strip}"
    (patchq.root / "upstream-map.yaml").write_text(f"format: 1\nprojects:\n  lib: {{{keys}}}\n")
    patchq("import", "lib", queue[0], "--base", "1.0", "-p", "1")
    patchq("add", "other", "--archive", "../other-{version}.zip")
    assert f"strip: {strip}" in (patchq.root / "upstream-map.yaml").read_text()


def test_a_tar_zst(patchq, start, tmp_path):
    zstd = pytest.importorskip("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    plain = pack(tmp_path / "lib-1.0.tar", {**FILES, **GENERATED}).read_bytes()
    (tmp_path / "lib-1.0.tar.zst").write_bytes(zstd.compress(plain))
    (tmp_path / "lib-1.1.tar.zst").write_bytes(zstd.compress(plain)[:12] + b"damage" * 99)
    start(tmp_path / "lib-{version}.tar.zst")
    assert "can't be read" in " ".join(patchq("rebase", "lib", "--onto", "1.1", code=2).stderr.split())


@pytest.mark.parametrize("name_is_in", ["the header", "an extra field"])
def test_a_zip_s_utf8_name_without_its_flag(patchq, start, tmp_path, name_is_in):
    archive, name = tmp_path / "lib-1.0.zip", "lib/caf\u00e9".encode()
    with zipfile.ZipFile(archive, "w") as out:
        for path, text in {**FILES, **GENERATED}.items():
            out.writestr(f"lib/{path}", text)
        info = zipfile.ZipInfo("lib/cafXX")
        info.create_system = 3
        if name_is_in == "an extra field":
            info.extra = struct.pack("<HHBL", 0x7075, 5 + len(name), 1, zlib.crc32(b"lib/cafXX")) + name
        out.writestr(info, "x")
    if name_is_in == "the header":
        archive.write_bytes(archive.read_bytes().replace(b"lib/cafXX", name))
    start(tmp_path / "lib-{version}.zip")
    patchq("checkout", "lib", tmp_path / "tree")
    assert (tmp_path / "tree/caf\u00e9").is_file()


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if not self.server.first_replies:
            return super().do_GET()
        self.send_response(self.server.first_replies.pop(0))
        self.send_header("Location", "http://[broken/")
        self.send_header("Content-Length", "0")
        return super().end_headers()

    def copyfile(self, source, out):
        self.server.asked += 1
        out.write(source.read(self.server.most))

    def end_headers(self):
        self.send_header("Content-Encoding", "gzip")  # as some servers say of a .tar.gz
        super().end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path):
    pack(tmp_path / "dl/lib-1.0.tar.gz", {**FILES, **GENERATED})
    with http.server.HTTPServer(
        ("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path / "dl")
    ) as one:
        one.asked, one.most, one.first_replies = 0, -1, []
        one.template = f"http://127.0.0.1:{one.server_port}/lib-{{version}}.tar.gz"
        threading.Thread(target=one.serve_forever, args=[0.01], daemon=True).start()
        yield one
        one.shutdown()


def test_a_download_is_cached_and_checked(patchq, start, server, tmp_path):
    start(server.template)
    patchq("export", "--offline")
    patchq("export")
    assert server.asked == 1
    assert "no archive at" in patchq("rebase", "lib", "--onto", "9", code=2).stderr
    patchq("cache", "clear")
    assert "isn't in the cache" in " ".join(patchq("export", "--offline", code=3).stderr.split())
    pack(tmp_path / "dl/lib-1.0.tar.gz", FILES)
    assert "has changed" in " ".join(patchq("export", code=2).stderr.split())


def test_a_download_is_tried_again_and_with_another_compression(patchq, start, server, tmp_path):
    server.first_replies = [503]
    start(server.template)
    pack(tmp_path / "dl/lib-1.1.tar.bz2", {**FILES, **GENERATED})
    patchq("rebase", "lib", "--onto", "1.1")


def test_a_malformed_redirect_is_an_error(start, server):
    server.first_replies = [302]
    assert "can't download" in start(server.template, code=3).stderr


def test_a_broken_download_leaves_nothing(patchq, start, server, queue, sealed_environment):
    server.most = 100
    start(server.template, code=3)
    assert [path.suffix for path in (sealed_environment / "cache/repos").iterdir()] in ([], [".lock"])
    server.most = -1
    patchq("import", "lib", *queue, "--base", "1.0")


def test_versions_come_from_the_tags(patchq, upstream, tmp_path):
    from patchq.model.project import Project
    from patchq.upstream.session import Access, in_session

    for tag in ("Release_3.9", "lib-3.12", "v4.0-rc1", "nightly-20250101"):
        upstream.commit(tag, tag=tag)
    project = Project("lib", str(upstream.path), archive="http://127.0.0.1/lib-{version}.zip")
    found = in_session(Access(tmp_path), lambda session: session.open_archives(project).versions())
    assert found == ["3.9", "3.12", "4.0-rc1"]
