"""Writes summaries on the user's own login, in the background."""

import contextvars
import json
import sys
import threading
from dataclasses import dataclass, field

from . import model
from .program import Json, summa

# Writing starts after this delay. A one-shot run exits sooner, and leaves its summaries to summa's worker.
DELAY_SECONDS = 2
HOOK_SECONDS = 30


@dataclass
class Run:
    route: Json
    stopped: threading.Event = field(default_factory=threading.Event)


class Writer:
    def __init__(self) -> None:
        self._running: dict[str, Run] = {}

    def notice(self, reply: Json, session: str) -> None:
        if reply.get("summaries_due") is not True:
            return
        run = Run(model.live_route())
        running = self._running.setdefault(session, run)
        # The user may have changed provider since the running writer began.
        running.route = run.route
        if running is run:
            # The thread gets a copy of the context variables, which hold the session's folder and profile.
            work = (self._work, session, run)
            threading.Thread(target=contextvars.copy_context().run, args=work, daemon=True).start()

    def stop(self, session: str) -> None:
        if run := self._running.get(session):
            run.stopped.set()

    def answer_stdin(self, _arguments: object) -> None:
        """`hermes summa-write`, which summa runs where no session is open."""
        job = json.loads(sys.stdin.buffer.read())
        print(json.dumps(_answer(job, job["session"], {})))

    def _work(self, session: str, run: Run) -> None:
        try:
            if run.stopped.wait(DELAY_SECONDS):
                return
            reply = summa.hook("summary_wanted", session, HOOK_SECONDS)
            while isinstance(job := reply.get("job"), dict):
                answer = _answer(job, session, run.route)
                reply = summa.hook(
                    "summary_written", session, HOOK_SECONDS, batch_id=job["batch_id"], **answer
                )
        finally:
            del self._running[session]


def _answer(job: Json, session: str, route: Json) -> Json:
    try:
        return model.complete(route if route.get("base_url") else model.recorded_route(session), job)
    except Exception as error:  # noqa: BLE001 - summa records it and pauses the writer
        return {"error": str(error) or type(error).__name__}
