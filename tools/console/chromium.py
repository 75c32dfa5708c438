"""One tab of headless Chromium, driven over its DevTools pipe. It can reach only 127.0.0.1."""

import base64
import json
import os
import select
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

WAIT_SECONDS = 90
MOST_TABS = 250
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    # CI runs as root, where the sandbox cannot start. The pages are the tests' own.
    "--no-sandbox",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--hide-scrollbars",
    "--font-render-hinting=none",
    "--disable-lcd-text",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
KEY_CODES = {"Enter": 13, "Tab": 9, "/": 191, " ": 32, "ArrowRight": 39, "P": 80}


class Browser:
    def __init__(self, program: str, folder: Path) -> None:
        # Chromium reads commands from descriptor 3 and answers on 4.
        shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        self.process = subprocess.Popen(
            [*shell, program, *FLAGS, f"--user-data-dir={folder}", "about:blank"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"HOME": str(folder), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"},
            start_new_session=True,
        )
        self.unread, self.sent, self.session = b"", 0, ""
        self.events: list[dict[str, Any]] = []
        # The paths of the forms that were sent by a double click, and by keyboard.
        self.double_clicked: set[str] = set()
        self.keyed: set[str] = set()
        target = self.send("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.send("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
        for domain in ("Page", "Runtime", "Log"):
            self.send(f"{domain}.enable")
        self.send("Emulation.setFocusEmulationEnabled", enabled=True)
        self.window(1280, 860)

    def close(self) -> None:
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def receive(self) -> dict[str, Any]:
        assert self.process.stdout
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], WAIT_SECONDS)[0], "Chromium does not answer"
            chunk = os.read(self.process.stdout.fileno(), 1 << 20)
            assert chunk, "Chromium has ended"
            self.unread += chunk
        line, self.unread = self.unread.split(b"\0", 1)
        message: dict[str, Any] = json.loads(line)
        if "method" in message:
            self.events.append(message)
        return message

    def send(self, method: str, **params: Any) -> Any:
        assert self.process.stdin
        self.sent += 1
        session = {"sessionId": self.session} if self.session else {}
        command = {"id": self.sent, "method": method, "params": params, **session}
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != self.sent:
            pass
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def evaluate(self, script: str) -> Any:
        answer = self.send("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, f"{script}: {answer['result'].get('description')}"
        return answer["result"].get("value")

    def wait_until(self, condition: str) -> None:
        deadline = time.monotonic() + WAIT_SECONDS
        while time.monotonic() < deadline:
            try:
                if self.evaluate(f"document.readyState === 'complete' && Boolean({condition})"):
                    return
            except RuntimeError:
                pass  # The page was replaced meanwhile.
            time.sleep(0.05)
        raise AssertionError(f"never true: {condition}\n{self.text()[:2000]}")

    def wait_for(self, text: str) -> None:
        self.wait_until(f"document.body?.innerText.includes({json.dumps(text)})")

    def open(self, address: str) -> None:
        self.leave(lambda: self.send("Page.navigate", url=address))

    def text(self, selector: str = "body") -> str:
        return str(self.evaluate(f"{element(selector)}.innerText"))

    def count(self, selector: str) -> int:
        return int(self.evaluate(f"document.querySelectorAll({json.dumps(selector)}).length"))

    def click(self, selector: str, text: str = "", times: int = 1) -> None:
        """With the mouse, so that what is hidden or covered cannot be clicked."""
        script = "e.scrollIntoView({block: 'center'}); const r = e.getBoundingClientRect()"
        middle = "{x: r.x + r.width / 2, y: r.y + r.height / 2}"
        point = self.evaluate(f"(e => {{ {script}; return {middle} }})({element(selector, text)})")
        for count in range(1, times + 1):
            for kind in ("mousePressed", "mouseReleased"):
                self.send("Input.dispatchMouseEvent", type=kind, button="left", clickCount=count, **point)

    def leave(self, act: Callable[[], object]) -> None:
        """Does something that leads to another page, and waits for that."""
        self.evaluate("window.left = true")
        act()
        self.wait_until("!window.left && !document.querySelector('[data-loads]')")

    def follow(self, selector: str, text: str = "") -> None:
        self.leave(lambda: self.click(selector, text))

    def submit(self, selector: str, text: str = "") -> None:
        """Double-clicks, as many people do. What the button does must still happen once."""
        self.double_clicked.add(self.form_action(selector, text))
        self.leave(lambda: self.click(selector, text, times=2))

    def form_action(self, selector: str, text: str) -> str:
        return str(self.evaluate(f"{element(selector, text)}.form?.getAttribute('action') ?? ''"))

    def back(self) -> None:
        self.leave(lambda: self.evaluate("history.back()"))

    def tab_to(self, selector: str, text: str = "") -> None:
        for _ in range(MOST_TABS):
            if self.evaluate(f"document.activeElement === {element(selector, text)}"):
                return
            self.press("Tab")
        raise AssertionError(f"the keyboard does not reach {selector} {text}")

    def enter(self, selector: str, text: str = "") -> None:
        """Follows a link or a button by keyboard alone."""
        self.tab_to(selector, text)
        self.keyed.add(self.form_action(selector, text))
        self.leave(lambda: self.press("Enter"))

    def key_in(self, selector: str, text: str) -> None:
        """Fills a field by keyboard alone."""
        self.tab_to(selector)
        self.send("Input.insertText", text=text)

    def value(self, selector: str) -> str:
        return str(self.evaluate(f"{element(selector)}.value"))

    def is_in_view(self, selector: str) -> bool:
        """Whether it is what a person sees at its place, and so neither scrolled away nor clipped."""
        seen = "const r = e.getClientRects()[0]; return document.elementFromPoint(r.x + 2, r.y + 4) === e"
        return bool(self.evaluate(f"(e => {{ {seen} }})({element(selector)})"))

    def fill(self, selector: str, text: str) -> None:
        self.click(selector)
        self.evaluate("document.activeElement.select()")
        self.send("Input.insertText", text=text)

    def press(self, key: str) -> None:
        typed = {"Enter": "\r", "Tab": "", "ArrowRight": ""}.get(key, key)
        self.send(
            "Input.dispatchKeyEvent",
            type="keyDown",
            key=key,
            windowsVirtualKeyCode=KEY_CODES[key],
            text=typed,
        )
        self.send("Input.dispatchKeyEvent", type="keyUp", key=key)

    def window(self, width: int, height: int, theme: str = "light") -> None:
        self.send(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )
        self.send("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": theme}])

    def screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.send("Page.captureScreenshot")["data"]))

    def complaints(self) -> list[str]:
        """The script errors and breaches of the content security policy since the last call."""
        events, self.events = self.events, []
        return [
            json.dumps(event["params"])
            for event in events
            if event["method"] == "Runtime.exceptionThrown"
            or event["params"].get("entry", {}).get("source") == "security"
        ]


def element(selector: str, text: str = "") -> str:
    """A script for the first match that holds the text."""
    matches = f"[...document.querySelectorAll({json.dumps(selector)})]"
    return f"{matches}.find(e => e.textContent.includes({json.dumps(text)}))"
