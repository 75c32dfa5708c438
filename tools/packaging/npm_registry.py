"""A read-only npm registry on loopback, so that npm itself chooses among the optional packages."""

import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Registry(ThreadingHTTPServer):
    def __init__(self, packages: list[Path]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages: dict[str, bytes] = {}
        self.downloaded: set[str] = set()
        for package in packages:
            with tarfile.open(package) as packed:
                file = packed.extractfile(packed.next() or "package/package.json")
                assert file
                manifest = json.load(file)
            name, version = manifest["name"], manifest["version"]
            manifest["dist"] = {"tarball": f"{self.url}/{package.name}"}
            listing = {"name": name, "dist-tags": {"latest": version}, "versions": {version: manifest}}
            self.pages |= {name: json.dumps(listing).encode(), package.name: package.read_bytes()}
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    server: Registry

    def do_GET(self) -> None:
        name = self.path.lstrip("/")
        if name not in self.server.pages:
            self.send_error(404)
            return
        if name.endswith(".tgz"):
            self.server.downloaded.add(name)
        self.send_response(200)
        self.send_header("content-length", str(len(self.server.pages[name])))
        self.end_headers()
        self.wfile.write(self.server.pages[name])

    def log_message(self, format: str, *arguments: object) -> None:
        pass
