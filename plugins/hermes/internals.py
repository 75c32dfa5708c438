"""The parts of Hermes that the plugin uses although Hermes does not promise them.

Each is checked before its first use. If a release has changed one, the user is told once what is lost,
and the rest of the plugin works on.
"""

import functools
import inspect
import logging
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

log = logging.getLogger(__name__)

NO_COMPACTION = "cannot fold, take a compaction over, or restore the state after one"
# What summa loses if Hermes lacks each hook. Hermes accepts an unknown hook, and never calls it.
HOOKS = {
    "pre_llm_call": "cannot restore the state or remind the agent of summaries",
    "pre_tool_call": "cannot guard a file that the agent saw only as a preview",
    "transform_tool_result": "cannot shorten outputs",
    "on_session_end": "archives each turn late",
    "on_session_finalize": "does not notice the end of a session",
}


@dataclass(frozen=True)
class Internal:
    module: str
    name: str
    loss: str
    # How many arguments the plugin passes by position.
    arguments: int = 0

    def find(self) -> Any:
        """The function, or `None` if it is gone or takes other arguments."""
        try:
            function = getattr(import_module(self.module), self.name)
            inspect.signature(function).bind(*[None] * self.arguments)
        except Exception as error:  # noqa: BLE001 - importing runs Hermes' code
            report_loss(self.loss, f"{self.module}.{self.name}: {error}")
            return None
        return function


HOME = Internal("hermes_constants", "get_hermes_home", "may miss the history of a profile")
FOLDER = Internal("agent.runtime_cwd", "resolve_agent_cwd", "takes the starting folder for the project")
IS_DEFERRABLE = Internal(
    "tools.tool_search", "is_deferrable_tool_name", "cannot keep its tools out of the tool search", 1
)
FORGET_READS = Internal(
    "tools.file_tools", "reset_file_dedup", "cannot let the agent read a shortened file again", 1
)
WRITE_ORIGIN = Internal(
    "tools.skill_provenance", "get_current_write_origin", "cannot tell background reviews from your turns"
)
LIVE_ROUTE = Internal(
    "agent.auxiliary_client", "_normalize_main_runtime", "writes summaries only where a turn is on record", 1
)


def check_hooks() -> None:
    known = getattr(sys.modules.get("hermes_cli.plugins"), "VALID_HOOKS", HOOKS)
    for hook, loss in HOOKS.items():
        if hook not in known:
            report_loss(loss, f"there is no hook {hook}")


def require_methods(owner: type, methods: Mapping[str, Iterable[str]]) -> None:
    """Raises an error unless each method exists, and has parameters of these names."""
    for name, wanted in methods.items():
        parameters = inspect.signature(getattr(owner, name)).parameters
        if missing := [parameter for parameter in wanted if parameter not in parameters]:
            raise TypeError(f"{owner.__name__}.{name} has no parameter {', '.join(missing)}")


def require_fields(instance: object, fields: Iterable[str]) -> None:
    if missing := [field for field in fields if not hasattr(instance, field)]:
        raise AttributeError(f"the compressor has no {', '.join(missing)}")


@functools.cache
def report_loss(loss: str, cause: str) -> None:
    # A gateway has no terminal, so the log gets it too.
    message = f"In this version of Hermes, summa {loss} ({cause}). Update summa."
    log.warning(message)
    print(message, file=sys.stderr)
