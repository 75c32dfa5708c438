"""A scratch home with a running console, and a server that stands in for everything else."""

import json
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any


class Home:
    def __init__(self, summa: Path, root: Path) -> None:
        self.program, self.root = summa, root
        root.mkdir()
        self.environment = {"HOME": str(root), "PATH": str(root / "bin"), "TZ": "UTC"}
        self.console: subprocess.Popen[str] | None = None

    def summa(self, *arguments: str, stdin: str = "") -> str:
        done = subprocess.run(
            [self.program, *arguments],
            input=stdin,
            env=self.environment,
            cwd=self.root,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, f"summa {' '.join(arguments)}: {done.stderr}"
        return done.stdout

    def conversations(self) -> list[dict[str, Any]]:
        return list(json.loads(self.summa("list", "--all-projects", "--json"))["conversations"])

    def start_console(self) -> str:
        """Returns the printed address."""
        self.console = subprocess.Popen(
            [self.program, "console", "--no-open"],
            env=self.environment,
            cwd=self.root,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        assert self.console.stdout
        return self.console.stdout.readline().strip()

    def close(self) -> None:
        if self.console:
            self.console.kill()
            self.console.wait()


class Neighbour(ThreadingHTTPServer):
    """Another port of 127.0.0.1. It serves `page`, answers as an OpenAI endpoint, and notes what it gets."""

    def __init__(self, write: Callable[[str], str]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.write, self.page, self.refusal, self.requests = write, "", "", 0
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.visits: list[tuple[str, str]] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    server: Neighbour

    def do_GET(self) -> None:
        self.server.visits.append((self.path, self.headers.get("Cookie", "")))
        self.answer("text/html", self.server.page)

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests += 1
        if self.server.refusal:
            return self.answer(
                "application/json", json.dumps({"error": {"message": self.server.refusal}}), 401
            )
        message = {"content": self.server.write(request["messages"][-1]["content"])}
        self.answer("application/json", json.dumps({"choices": [{"message": message}]}))

    def answer(self, kind: str, body: str, status: int = 200) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body.encode())))
        # The console may have ended while a test held the answer back.
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass
