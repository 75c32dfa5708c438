"""A scripted summary endpoint on loopback, which speaks both vendors' formats."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from .measure import Archive


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        prompt = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"][-1]["content"]
        text = ("A scripted summary of about the usual length. " * 25)[: len(prompt) // 4]
        answers = {
            "/v1/messages": {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"},
            "/v1/chat/completions": {"choices": [{"message": {"content": text}, "finish_reason": "stop"}]},
        }
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(answers[self.path]).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def writing_summaries(archive: Archive, kind: str) -> Iterator[None]:
    """Makes the endpoint the archive's writer meanwhile."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}" + ("/v1" if kind == "openai" else "")
        settings = {
            "writer": "api",
            "model": "scripted",
            "api.kind": kind,
            "api.url": url,
            "daily_tokens": "99999999",
        }
        for key, value in settings.items():
            archive.run("config", "set", f"summary.{key}", value)
        yield
        archive.run("config", "unset", "summary.writer")
        server.shutdown()
