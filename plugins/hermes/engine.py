"""The context engine through which summa folds, or takes a compaction over.

It extends Hermes' own compressor, so it is imported only where a failure to import is caught.
"""

import sys
import time
from typing import Any

from agent.context_compressor import ContextCompressor
from hermes_cli.config import load_config

from . import internals
from .program import Json, summa, text

TAKEOVER_SECONDS = 30
# Hermes itself compacts at this share of the context window at the latest.
MOST_OF_WINDOW = 0.85
# The user's `compression` settings, which Hermes gives to its own compressor but not to an engine.
SETTINGS = {
    "threshold": "threshold_percent",
    "target_ratio": "summary_target_ratio",
    "protect_first_n": "protect_first_n",
    "protect_last_n": "protect_last_n",
    "abort_on_summary_failure": "abort_on_summary_failure",
}
# Where Hermes keeps a message's thinking, and the copies of its other blocks that refer to it.
THINKING = {"reasoning", "reasoning_content", "reasoning_details", "anthropic_content_blocks"}
THINKING |= {"codex_reasoning_items", "codex_message_items"}
# The compressor's methods that the engine overrides, with the parameters that it names.
METHODS = {
    "update_model": [],
    "update_from_response": ["usage"],
    "should_compress": ["prompt_tokens"],
    "compress": ["messages", "current_tokens", "focus_topic", "force"],
}
# The compressor's fields that the engine reads or sets.
FIELDS = """
    _session_id model context_length threshold_tokens tail_token_budget summary_target_ratio compression_count
    _last_compression_made_progress _last_compress_aborted _last_summary_fallback_used _last_summary_error
    _last_aux_model_failure_model _previous_summary
""".split()


def create() -> "Engine":
    """Raises an error if Hermes' compressor is not as the engine expects."""
    internals.require_methods(ContextCompressor, METHODS)
    chosen = load_config().get("compression") or {}
    options = {option: chosen[key] for key, option in SETTINGS.items() if key in chosen}
    engine = Engine("unset", config_context_length=200_000, quiet_mode=True, **options)
    internals.require_fields(engine, FIELDS)
    return engine


class Engine(ContextCompressor):  # type: ignore[misc]
    """Hermes has no fallback for an engine, so this one is the built-in compressor with summa asked first."""

    name = "summa"
    # Hermes' store records no usage, so the engine passes on that of each request.
    _requests: tuple[Json, ...] = ()
    # Hermes calls `should_compress` twice before a request, and summa need only be asked once.
    _has_asked = False
    # True if summa asked for the next compaction. If summa then declines, Hermes must not pay for a
    # summary.
    _is_own = False

    def update_model(self, *arguments: object, **options: object) -> None:
        super().update_model(*arguments, **options)
        if threshold := summa.settings.get("takeover_threshold"):
            self.threshold_tokens = min(threshold, int(self.context_length * MOST_OF_WINDOW))
            self.tail_token_budget = int(self.threshold_tokens * self.summary_target_ratio)

    def update_from_response(self, usage: Json) -> None:
        super().update_from_response(usage)
        read, write = usage.get("cache_read_tokens") or 0, usage.get("cache_write_tokens") or 0
        used = {"model": self.model, "cache_read": read, "cache_write": write}
        used["output"] = usage.get("completion_tokens") or 0
        used["uncached_input"] = max(0, (usage.get("prompt_tokens") or 0) - read - write)
        self._requests += ({"time_ms": int(time.time() * 1000), "usage": used},)
        self._has_asked = False

    def take_requests(self) -> list[Json]:
        requests, self._requests = self._requests, ()
        return list(requests)

    def should_compress(self, prompt_tokens: int | None = None) -> bool:
        self._is_own = False
        if super().should_compress(prompt_tokens):
            return True
        if summa.settings.get("fold") and not self._has_asked:
            self._has_asked = True
            reply = summa.hook("sync", self._session_id, requests=self.take_requests())
            self._is_own = reply.get("compaction_due") is True
        return self._is_own

    def compress(self, messages: list[Json], current_tokens: int | None = None, **options: Any) -> list[Json]:
        is_own, self._is_own = self._is_own and not options.get("force"), False
        reply = summa.hook(
            "takeover",
            self._session_id,
            TAKEOVER_SECONDS,
            messages=messages,
            host_is_compacting=not is_own,
            instructions=options.get("focus_topic"),
            context_tokens=current_tokens if not is_own and (current_tokens or 0) > 0 else None,
            window_tokens=self.context_length,
            requests=self.take_requests(),
        )
        head, keep_from = reply.get("head"), reply.get("keep_from")
        if not (isinstance(head, list) and isinstance(keep_from, int)):
            return messages if is_own else list(super().compress(messages, current_tokens, **options))
        if notice := text(reply, "user_notice"):
            # Only a fold comes with a notice. It is left out of `compression_count`, or Hermes would warn
            # that summaries of summaries lose accuracy.
            print(notice, file=sys.stderr)
        else:
            self.compression_count += 1
        # Hermes reads these fields after every compaction, and they may hold values from its own last one.
        self._last_compression_made_progress = True
        self._last_compress_aborted = self._last_summary_fallback_used = False
        self._last_summary_error = self._last_aux_model_failure_model = self._previous_summary = None
        tail = messages[keep_from:]
        # DeepSeek's models refuse a request that lacks the thinking of earlier calls.
        return [*head, *(tail if "deepseek" in self.model.lower() else map(_without_thinking, tail))]


def _without_thinking(message: Json) -> Json:
    """Signed thinking is valid only after the very messages that a fold has just replaced."""
    return {field: value for field, value in message.items() if field not in THINKING}
