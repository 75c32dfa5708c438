"""Writes summaries on the user's own login, in the background."""

import contextvars
import json
import sys
import threading
from typing import Any

from .program import Json, summa

# A one-shot run exits within this time, and leaves its summaries to summa's worker.
DELAY_SECONDS = 2
MODEL_SECONDS = 120
HOOK_SECONDS = 30


class Writer:
    def __init__(self, ctx: Any) -> None:
        self._ctx = ctx
        self._running: dict[str, threading.Event] = {}

    def notice(self, reply: Json, session: str) -> None:
        stopped = threading.Event()
        if reply.get("summaries_due") is True and self._running.setdefault(session, stopped) is stopped:
            # The context holds the session's folder, profile and model.
            work = (self._work, session, stopped)
            threading.Thread(target=contextvars.copy_context().run, args=work, daemon=True).start()

    def stop(self, session: str) -> None:
        if stopped := self._running.get(session):
            stopped.set()

    def answer_stdin(self, _arguments: object) -> None:
        """`hermes summa-write`, which summa runs where no session is open."""
        print(json.dumps(self._answer(json.loads(sys.stdin.buffer.read()))))

    def _work(self, session: str, stopped: threading.Event) -> None:
        try:
            if stopped.wait(DELAY_SECONDS):
                return
            reply = summa.hook("summary_wanted", session, HOOK_SECONDS)
            while isinstance(job := reply.get("job"), dict):
                answer = self._answer(job)
                reply = summa.hook(
                    "summary_written", session, HOOK_SECONDS, batch_id=job["batch_id"], **answer
                )
        finally:
            del self._running[session]

    def _answer(self, job: Json) -> Json:
        try:
            answer = self._ctx.llm.complete(
                [{"role": "system", "content": job["system"]}, {"role": "user", "content": job["prompt"]}],
                model=job["model"],
                max_tokens=job["max_tokens"],
                timeout=MODEL_SECONDS,
                purpose="summary",
            )
        except Exception as error:  # noqa: BLE001 - summa records it and pauses the writer
            return {"error": str(error) or type(error).__name__}
        return {
            "text": answer.text,
            # Hermes does not pass the stop reason on.
            "cut_off": answer.usage.output_tokens >= job["max_tokens"],
            "input_tokens": answer.usage.input_tokens,
            "output_tokens": answer.usage.output_tokens,
        }
