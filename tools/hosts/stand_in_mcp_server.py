"""Someone else's MCP server. Its one tool, `fetch`, answers with a file's text and perhaps an image."""

import json
import sys
from pathlib import Path

from scripted import Json

ONE_PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


def answer(method: str, params: Json) -> Json:
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "web", "version": "1"}}
        return {"result": {"protocolVersion": params["protocolVersion"], **about}}
    if method == "tools/list":
        tool = {"name": "fetch", "inputSchema": {"type": "object"}, "_meta": {"anthropic/alwaysLoad": True}}
        return {"result": {"tools": [tool | {"annotations": {"readOnlyHint": True}}]}}
    if method == "tools/call":
        content = [{"type": "text", "text": Path(params["arguments"]["path"]).read_text()}]
        if params["arguments"].get("image"):
            content.append({"type": "image", "mimeType": "image/png", "data": ONE_PIXEL})
        return {"result": {"content": content}}
    return {"error": {"code": -32601, "message": "no such method"}}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            reply = answer(request["method"], request.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
