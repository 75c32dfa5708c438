"""Plays tool results to summa's hooks as each host would, and counts what the model gets."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import scratch

# Past these sizes Claude Code sends a short notice in place of the output.
CLAUDE_LIMITS = {"Bash": 30_000, "Grep": 20_000, "mcp": 50_000}
CLAUDE_NOTICE = 2_250
EDITORS = {"Edit", "MultiEdit", "Write", "edit", "write"}


@dataclass(frozen=True)
class Result:
    tool: str
    arguments: Any
    text: str
    """What the model got when it was recorded."""
    failed: bool = False
    response: Any = None
    """Claude Code's own object for it."""


@dataclass
class Conversation:
    host: str = ""
    other_chars: int = 0
    """Prompts, replies, thinking and tool arguments."""
    results: list[Result] = field(default_factory=list)


def text_of(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(text_of(block) for block in content)
    if isinstance(content, dict):
        return text_of(content.get("text") or content.get("thinking"))
    return content if isinstance(content, str) else ""


def rows(path: Path) -> Iterator[dict[str, Any]]:
    for line in scratch.read(path).split("\n"):
        try:
            row = json.loads(line)
        except ValueError:
            continue
        if isinstance(row, dict):
            yield row


def read_conversation(path: Path) -> Conversation:
    """`host` stays empty for a format other than Claude Code's, Codex's and Pi's."""
    found = Conversation()
    calls: dict[str, tuple[str, Any]] = {}

    def call(call_id: str, tool: str, arguments: Any) -> None:
        calls[call_id] = (tool, arguments)
        found.other_chars += len(json.dumps(arguments, ensure_ascii=False))

    def result(call_id: str, content: Any, failed: Any = False, response: Any = None) -> None:
        found.results.append(Result(*calls.get(call_id, ("", {})), text_of(content), bool(failed), response))

    for row in rows(path):
        kind, message, item = row.get("type"), row.get("message"), row.get("payload")
        if kind == "response_item" and isinstance(item, dict):
            found.host = "codex"
            if item.get("type") == "function_call" and str(item.get("arguments")).startswith("{"):
                call(item["call_id"], item["name"], json.loads(item["arguments"]))
            elif item.get("type") == "custom_tool_call":
                call(item["call_id"], item["name"], {"command": item["input"]})
            elif "output" in item:
                result(item["call_id"], item["output"])
            else:
                found.other_chars += len(text_of(item.get("content") or item.get("summary")))
        elif kind in ("user", "assistant", "message") and isinstance(message, dict):
            found.host = "pi" if kind == "message" else "claude-code"
            content = message.get("content") or message.get("output")
            if message.get("role") == "toolResult":
                result(message["toolCallId"], content, message.get("isError"))
                continue
            found.other_chars += len(text_of(content))
            for block in content if isinstance(content, list) else []:
                if block.get("type") in ("tool_use", "toolCall"):
                    call(block["id"], block["name"], block.get("input", block.get("arguments")))
                elif block.get("type") == "tool_result":
                    response = row.get("toolUseResult")
                    result(block["tool_use_id"], block.get("content"), block.get("is_error"), response)
    return found


def numbered(text: str) -> str:
    return "\n".join(f"{number}\t{line}" for number, line in enumerate(text.split("\n"), 1))


def post_tool_use(
    summa: scratch.Summa, session: str, call: str, tool: str, arguments: Any, response: Any
) -> Any:
    event = {"hook_event_name": "PostToolUse", "session_id": session, "cwd": str(summa.home / "project")}
    return event | {
        "tool_use_id": call,
        "tool_name": tool,
        "tool_input": arguments,
        "tool_response": response,
    }


def claude_code(summa: scratch.Summa, session: str, call: str, result: Result) -> tuple[int, int]:
    """The characters that the model gets without summa, and with it."""
    kind = "mcp" if result.tool.startswith("mcp__") else result.tool
    text, response = result.text, result.response or {}
    sent = CLAUDE_NOTICE if len(text) > CLAUDE_LIMITS.get(kind, len(text)) else len(text)
    if result.failed:
        return sent, sent
    if kind == "Read" and isinstance(response, dict) and response.get("type") == "text":
        sent = len(numbered(response["file"]["content"]))
    elif kind == "Bash":
        response = {"stdout": text[: CLAUDE_LIMITS["Bash"]], "stderr": ""}
        if len(text) > CLAUDE_LIMITS["Bash"]:
            (summa.home / "whole.txt").write_text(text, errors="replace")
            response["persistedOutputPath"] = str(summa.home / "whole.txt")
    elif kind == "Grep":
        response = {"mode": result.arguments.get("output_mode"), "content": text}
    elif kind == "mcp":
        response = text
    reply = summa.hook(
        "claude-code", post_tool_use(summa, session, call, result.tool, result.arguments, response)
    )
    changed = reply.get("hookSpecificOutput", {}).get("updatedToolOutput")
    if changed is None:
        return sent, sent
    if kind == "Read":
        return sent, len(numbered(changed["file"]["content"]))
    return sent, len(changed if kind == "mcp" else changed["stdout" if kind == "Bash" else "content"])


def codex(summa: scratch.Summa, session: str, call: str, result: Result) -> tuple[int, int]:
    tool, arguments, output = result.tool, result.arguments, result.text
    if tool in ("exec_command", "shell", "shell_command"):
        tool, arguments = "Bash", {"command": arguments.get("cmd") or arguments.get("command")}
        output = output.split("\nOutput:\n", 1)[-1]
    preview = summa.hook("codex", post_tool_use(summa, session, call, tool, arguments, output)).get(
        "reason", output
    )
    return len(result.text), len(result.text) - len(output) + len(preview)


def pi(summa: scratch.Summa, session: str, call: str, result: Result) -> tuple[int, int]:
    event = {
        "event": "tool_result",
        "session": session,
        "cwd": str(summa.home / "project"),
        "toolCallId": call,
        "toolName": result.tool,
        "input": result.arguments,
        "content": [{"type": "text", "text": result.text}],
        "isError": result.failed,
    }
    return len(result.text), len(summa.hook("pi", event).get("replacement", result.text))


PLAYERS: dict[str, Callable[[scratch.Summa, str, str, Result], tuple[int, int]]] = {
    "claude-code": claude_code,
    "codex": codex,
    "pi": pi,
}


def named_file(result: Result) -> str | None:
    arguments = result.arguments if isinstance(result.arguments, dict) else {}
    return arguments.get("file_path") or arguments.get("path")


def is_edited_later(read: Result, later: list[Result]) -> bool:
    path = named_file(read) if read.tool in ("Read", "read") else None
    return path is not None and any(edit.tool in EDITORS and named_file(edit) == path for edit in later)
