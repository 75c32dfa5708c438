"""summa's agent tools, as native tools of Hermes."""

import json
import subprocess
import sys
from functools import partial
from typing import Any

from . import internals
from .program import HOOK_SECONDS, Json, log, summa, working_folder

TOOL_SECONDS = 120


def register(ctx: Any) -> None:
    ctx.register_command("summa", lambda _: _run("summa_stats", {}), description="Show what summa has saved")
    try:
        listed = summa.run(["tool", "--list", "--host", "hermes"], {}, HOOK_SECONDS)
        schemas = {schema["name"]: schema for schema in json.loads(listed)}
        # A plugin cannot add to the system prompt, so the instructions go in a tool's description, which is
        # also sent with every request.
        instructions = summa.run(["tool", "--instructions", "--host", "hermes"], {}, HOOK_SECONDS)
        schemas["summa_search"]["description"] += f"\n\n{instructions.strip()}"
    except Exception as error:  # noqa: BLE001 - Hermes starts without the tools
        log.warning("summa's tools are not available: %s", error)
        return
    for name, schema in schemas.items():
        ctx.register_tool(name=name, toolset="summa", schema=schema, handler=partial(_run, name))
    _keep_listed(frozenset(schemas))


def _run(name: str, arguments: Json, session_id: str | None = None, **_: object) -> str:
    caller = ["--host", "hermes", "--cwd", working_folder()]
    caller += ["--session", session_id] if session_id else []
    try:
        return summa.run(["tool", name, *caller], arguments, TOOL_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        return json.dumps({"error": str(error)})


def _keep_listed(names: frozenset[str]) -> None:
    """With many MCP tools, Hermes hides most behind a search. Ours must stay, since previews name them."""
    if deferrable := internals.IS_DEFERRABLE.find():

        def is_deferrable(name: str, *others: object, **options: object) -> bool:
            return name not in names and bool(deferrable(name, *others, **options))

        setattr(sys.modules[internals.IS_DEFERRABLE.module], internals.IS_DEFERRABLE.name, is_deferrable)
