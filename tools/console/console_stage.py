"""What each test is given."""

import json
import threading
from dataclasses import dataclass

from chromium import Browser
from console_home import Home, Neighbour
from console_sample import TITLE, archive_sample, summarise, use_endpoint


@dataclass
class Stage:
    browser: Browser
    home: Home
    neighbour: Neighbour
    root: str

    def visit(self, page: str) -> None:
        self.browser.open(self.root + page)

    def open_sample(self) -> None:
        archive_sample(self.home)
        self.visit("")
        self.browser.follow(".row", TITLE)

    def hang_endpoint(self) -> tuple[threading.Event, threading.Event]:
        """Returns the event that tells of a request, and the one that lets the endpoint answer."""
        use_endpoint(self.home, self.neighbour.address)
        asked, may_answer = threading.Event(), threading.Event()

        def write(prompt: str) -> str:
            asked.set()
            may_answer.wait(80)
            return summarise(prompt)

        self.neighbour.write = write
        return asked, may_answer

    def make_documents_due(self) -> None:
        """Writes a limit to the file, since `config set` would start the expiry itself."""
        file = self.home.root / ".summa/config.toml"
        file.write_text("max_age_days = 0.0000001\n" + (file.read_text() if file.exists() else ""))

    def break_plugin(self) -> None:
        self.home.summa("connect", "claude-code", "--yes")
        (self.home.root / ".claude/skills/summa/hooks/hooks.json").unlink()

    def documents(self) -> int:
        return int(json.loads(self.home.summa("stats", "--all-projects", "--json"))["documents"])

    def setting(self, key: str) -> str:
        return self.home.summa("config", "get", key).strip()

    def code(self, title: str = TITLE) -> str:
        return str(
            next(one["code"] for one in self.home.conversations() if title in one["title"]).lstrip("#")
        )
