"""OpenAI's Responses API."""

import json
from collections.abc import Iterator
from uuid import uuid4

from scripted import Call, Entry, Json, Reply, Request, Response, Wire, event_stream
from wire_chat import content_text


class Responses(Wire):
    """A tool in a namespace is `namespace.tool`. A call whose one argument is `input` is a custom one."""

    def aside(self, path: str, body: Json) -> Response | None:
        return None if "input" in body else Response("{}", status=404)

    def entries(self, body: Json) -> list[Entry]:
        entries = [Entry("system", body.get("instructions") or "")]
        for item in body["input"]:
            kind = item.get("type", "message")
            if kind.endswith("call_output"):
                entries.append(Entry("result", content_text(item["output"]), item["call_id"]))
            elif kind.endswith("_call"):
                text = f"{item['name']} {item.get('arguments') or item.get('input')}"
                entries.append(Entry("call", text, item["call_id"]))
            elif kind.endswith("message"):
                role = item.get("role", "developer")
                entries.append(
                    Entry("system" if role == "developer" else role, content_text(item["content"]))
                )
        return entries

    def tools(self, body: Json) -> list[str]:
        return [name for holder in [body, *body["input"]] for name in _names(holder.get("tools") or [])]

    def respond(self, request: Request, reply: Reply) -> Response:
        items = [_call(call) for call in reply.calls]
        if reply.text:
            content = [{"type": "output_text", "text": reply.text}]
            phase = "commentary" if reply.calls else "final_answer"
            message = {"type": "message", "id": f"msg_{uuid4().hex}", "role": "assistant", "phase": phase}
            items.insert(0, message | {"content": content})
        response = {"id": f"resp_{uuid4().hex}"}
        usage = {"input_tokens": reply.tokens, "output_tokens": 10, "total_tokens": reply.tokens + 10}
        return event_stream(
            [
                {"type": "response.created", "response": response},
                *({"type": "response.output_item.done", "item": item} for item in items),
                {"type": "response.completed", "response": response | {"usage": usage}},
            ]
        )


def _names(tools: list[Json], prefix: str = "") -> Iterator[str]:
    for tool in tools:
        if tool["type"] == "namespace":
            yield from _names(tool["tools"], f"{tool['name']}.")
        elif not tool.get("defer_loading"):
            yield prefix + (tool.get("name") or tool["type"])


def _call(call: Call) -> Json:
    namespace, _, name = call.name.rpartition(".")
    item = {"call_id": call.id, "name": name} | ({"namespace": namespace} if namespace else {})
    if list(call.arguments) == ["input"]:
        return item | {"type": "custom_tool_call", "id": f"ctc_{uuid4().hex}", **call.arguments}
    return item | {
        "type": "function_call",
        "id": f"fc_{uuid4().hex}",
        "arguments": json.dumps(call.arguments),
    }
