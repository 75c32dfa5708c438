"""Connects Hermes to summa: hooks, native tools, summaries and compaction."""

import subprocess
import sys
from contextlib import suppress
from functools import partial
from typing import Any

from . import agent_tools, compaction, internals
from .program import MISSING, Json, summa, text
from .writer import Writer

COMMAND_SECONDS = 120


def register(ctx: Any) -> None:
    if not summa.path():
        print(MISSING, file=sys.stderr)
    internals.check_hooks()
    writer = Writer()
    hooks = Hooks(writer)
    ctx.register_hook("pre_llm_call", hooks.prompt)
    ctx.register_hook("pre_tool_call", hooks.before_tool)
    ctx.register_hook("transform_tool_result", hooks.tool_done)
    ctx.register_hook("on_session_end", hooks.turn_end)
    ctx.register_hook("on_session_finalize", hooks.end)
    ctx.register_cli_command(
        "summa-write", "Write one summary for summa", lambda _: None, writer.answer_stdin
    )
    ctx.register_command(
        "summa-private", partial(_private, ctx), "Store nothing more of this conversation; --off ends that"
    )
    agent_tools.register(ctx)
    hooks.lacks = compaction.register(ctx)


def _private(ctx: Any, typed: str) -> str:
    # Hermes does not tell a command its session, so this takes the CLI's. Outside the CLI there are many
    # sessions, and a guess could pick the wrong one.
    session = getattr(getattr(getattr(ctx, "_manager", None), "_cli_ref", None), "session_id", None)
    if not session:
        return "Nothing was changed: Hermes names no session here. Run `summa private CODE` in a terminal."
    try:
        arguments = ["private", session, "--host", "hermes", *typed.split()]
        return summa.run(arguments, {}, COMMAND_SECONDS).strip()
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)


class Hooks:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self.lacks: str | None = None
        # Hermes has no hook for a resume, so a session starts with the first prompt seen here.
        self._started: set[str] = set()

    def prompt(self, session_id: str = "", is_first_turn: bool = False, **_: object) -> Json | None:
        replies = []
        if session_id not in self._started:
            self._started.add(session_id)
            reason = "new" if is_first_turn else "resume"
            replies.append(summa.hook("start", session_id, reason=reason, lacks=self.lacks))
            if notice := text(replies[0], "user_notice"):
                print(notice, file=sys.stderr)
        replies.append(summa.hook("prompt", session_id))
        context = "\n\n".join(filter(None, (text(reply, "context") for reply in replies)))
        return {"context": context} if context else None

    def before_tool(self, tool_name: str, args: Json, session_id: str = "", **_: object) -> Json | None:
        if tool_name != "write_file" or not args.get("path"):
            return None
        refusal = text(summa.hook("before_write", session_id, path=args["path"]), "refusal")
        return {"action": "block", "message": refusal} if refusal else None

    def tool_done(self, tool_name: str, args: Json, result: object, **call: Any) -> str | None:
        # Tool calls inside a script have no session id, so the hook is skipped and their results stay
        # whole.
        reply = summa.hook(
            "tool_done",
            call.get("session_id", ""),
            call_id=call.get("tool_call_id"),
            tool=tool_name,
            arguments=args,
            result=result,
            window_tokens=compaction.window_tokens(call.get("session_id", "")),
        )
        if tool_name == "read_file" and "result" in reply:
            # Hermes would answer a second read with "unchanged", though the agent saw only a preview.
            if forget_reads := internals.FORGET_READS.find():
                with suppress(Exception):
                    forget_reads(call.get("task_id"))
        self._writer.notice(reply, call.get("session_id", ""))
        return text(reply, "result") or None

    def turn_end(self, session_id: str = "", **_: object) -> None:
        reply = summa.hook("turn_end", session_id, requests=compaction.unreported_requests(session_id))
        self._writer.notice(reply, session_id)

    def end(self, session_id: str = "", **_: object) -> None:
        if session_id in self._started:
            self._started.discard(session_id)
            self._writer.stop(session_id)
            summa.hook("end", session_id)
