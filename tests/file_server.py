"""A server of files on loopback, which also answers as the hub does for one data set."""

import json
import os
import threading
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", headers=(), drop=False):
        self.send_response(status)
        for header in headers:
            self.send_header(*header)
        sent = body[: len(body) * 2 // 3] if drop else body
        self.close_connection = drop
        if self.server.lengths or not body:
            self.send_header("Content-Length", len(body))
        else:
            self.send_header("Transfer-Encoding", "chunked")
            sent = b"%x\r\n%s" % (len(body), sent) + (b"" if drop else b"\r\n0\r\n\r\n")
        self.end_headers()
        self.wfile.write(sent)

    def do_GET(self):
        server, path = self.server, unquote(self.path.partition("?")[0])
        if path.startswith("/api/"):
            return self.hub(path)
        server.requests.append((self.path, self.headers.get("Range")))
        if status := server.before(len(server.requests)):
            return self.answer(status)
        body = server.files.get(
            path.removeprefix(f"/datasets/{server.repository}/resolve/main")[1:]
        )
        if body is None:
            return self.answer(404)
        status, headers = 200, [("ETag", f'"{zlib.crc32(body)}"')] * server.tags
        if server.ranges and "Range" in self.headers:
            first, last = map(int, self.headers["Range"][6:].split("-"))
            last = min(last, len(body) - 1)
            headers.append(("Content-Range", f"bytes {first}-{last}/{len(body)}"))
            status, body = 206, body[first : last + 1]
        return self.answer(
            status, body, headers, len(body) > 1 and server.drops(len(server.requests))
        )

    def entry(self, path):
        if path not in self.server.files:
            return {"type": "directory", "path": path, "oid": "0"}
        body = self.server.files[path]
        return {"type": "file", "path": path, "size": len(body), "oid": str(zlib.crc32(body))}

    def hub(self, path):
        if not path.startswith(f"/api/datasets/{self.server.repository}"):
            return self.answer(404, headers=[("X-Error-Code", "RepoNotFound")])
        if "/tree/main" not in path:
            return self.answer(200, json.dumps({"id": self.server.repository}).encode())
        folder = path.partition("/tree/main")[2].strip("/")
        paths = {*self.server.files, *map(os.path.dirname, self.server.files)} - {""}
        deep = "recursive=true" in self.path.lower()
        found = [
            self.entry(p)
            for p in sorted(paths)
            if os.path.dirname(p) == folder or (deep and (not folder or p.startswith(folder + "/")))
        ]
        if not found:
            return self.answer(404, headers=[("X-Error-Code", "EntryNotFound")])
        return self.answer(200, json.dumps(found).encode())

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.answer(200, json.dumps([*map(self.entry, form["paths"])]).encode())


@contextmanager
def serving(repository):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.handle_error = lambda *_: None  # Clients hang up early.
        running.url = f"http://127.0.0.1:{running.server_port}"
        running.repository, running.files, running.requests = repository, {}, []
        running.ranges = running.lengths = running.tags = True
        running.before = running.drops = lambda _: None
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()


def hub_environment(server, home):
    settings = {"HF_ENDPOINT": server.url, "HF_HUB_OFFLINE": "0", "HF_TOKEN": ""}
    settings |= {"HF_HOME": str(home), "HF_HUB_DISABLE_TELEMETRY": "1", "no_proxy": "127.0.0.1"}
    return os.environ | settings
