"""Serves the repositories in a folder over smart HTTP, on loopback."""

import os
import re
import subprocess
import threading
from contextlib import contextmanager
from gzip import decompress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.repo import IDENTITY

_REQUEST = re.compile(r"/(.+?)/(info/refs\?service=)?git-(upload-pack|receive-pack)")


def _unpacked(body, headers):
    return decompress(body) if headers.get("Content-Encoding") == "gzip" else body


def answer_git(root, target, headers, body):
    """Gives the status, headers and body. It starts one process, where `git http-backend` makes three."""
    match = _REQUEST.fullmatch(target)
    if not match or not (root / match[1]).is_dir():
        return 404, {}, b""
    name, is_listing, service = match.groups()
    protocol = headers.get("Git-Protocol", "")
    options = ["--stateless-rpc", "--advertise-refs"] if is_listing else ["--stateless-rpc"]
    command = ["git", "-c", "receive.autogc=false", service, *options, root / name]
    env = os.environ | IDENTITY | {"GIT_PROTOCOL": protocol}
    reply = subprocess.run(command, env=env, input=_unpacked(body, headers), capture_output=True).stdout
    if is_listing and not reply.startswith(b"000eversion 2"):
        line = f"# service=git-{service}\n"
        reply = f"{len(line) + 4:04x}{line}0000".encode() + reply
    kind = "advertisement" if is_listing else "result"
    return 200, {"Content-Type": f"application/x-git-{service}-{kind}"}, reply


@contextmanager
def serve_git(root):
    """Yields the server's URL and the bodies of the fetch requests that it has had."""
    fetches = []

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            asked = _unpacked(body, self.headers)
            if b"command=fetch" in asked and b"done" in asked:
                fetches.append(asked)
            status, headers, content = answer_git(root, self.path, self.headers, body)
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(content)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = answer

        def log_message(self, *_args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", fetches
        finally:
            server.shutdown()
