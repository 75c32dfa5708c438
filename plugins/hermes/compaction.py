"""Restores state after Hermes' own compaction, and lets summa take a compaction over."""

import functools
import weakref
from typing import Any

from agent.context_compressor import ContextCompressor
from hermes_cli.config import load_config

from .program import Json, log, summa, text

TAKEOVER_SECONDS = 30
# The latest point at which Hermes itself would compact.
MOST_OF_WINDOW = 0.85
# The user's `compression` settings, which Hermes gives to its own compressor but not to an engine.
SETTINGS = {
    "threshold": "threshold_percent",
    "target_ratio": "summary_target_ratio",
    "protect_first_n": "protect_first_n",
    "protect_last_n": "protect_last_n",
    "abort_on_summary_failure": "abort_on_summary_failure",
}

_compressors: "weakref.WeakValueDictionary[str, Any]" = weakref.WeakValueDictionary()


def register(ctx: Any) -> None:
    try:
        _watch_compressors()
        # Hermes has room for one engine, so this one claims it only with takeover on.
        if summa.settings.get("takeover_threshold"):
            chosen = load_config().get("compression") or {}
            options = {option: chosen[key] for key, option in SETTINGS.items() if key in chosen}
            ctx.register_context_engine(
                Engine("unset", config_context_length=200_000, quiet_mode=True, **options)
            )
    except Exception as error:  # noqa: BLE001 - the hooks and tools work without this
        log.warning("summa cannot follow compactions in this Hermes: %s", error)


def window_tokens(session: str) -> int | None:
    return getattr(_compressors.get(session), "context_length", None)


def _watch_compressors() -> None:
    """No hook tells of a compaction or of the model's window, so two compressor methods are wrapped."""
    compress, bind = ContextCompressor.compress, ContextCompressor.bind_session_state

    @functools.wraps(bind)
    def bind_and_remember(self: Any, *arguments: object, **options: object) -> None:
        bind(self, *arguments, **options)
        _compressors[_session(self)] = self

    @functools.wraps(compress)
    def compress_and_restore(self: Any, *arguments: object, **options: object) -> list[Json]:
        earlier = self.compression_count
        kept: list[Json] = compress(self, *arguments, **options)
        if self.compression_count == earlier:
            return kept
        if kept[-1].get("role") != "tool":
            # Hermes would merge a message of ours with the next prompt, so the state comes with that prompt.
            summa.hook("compacted", _session(self))
            return kept
        state = text(summa.hook("start", _session(self), reason="compact"), "context")
        return [*kept, {"role": "user", "content": state}] if state else kept

    ContextCompressor.bind_session_state = bind_and_remember
    ContextCompressor.compress = compress_and_restore


def _session(compressor: Any) -> str:
    return getattr(compressor, "_session_id", "")


class Engine(ContextCompressor):  # type: ignore[misc]
    """Hermes has no fallback for an engine, so this one is the built-in compressor with summa asked first."""

    name = "summa"

    def update_model(self, *arguments: object, **options: object) -> None:
        super().update_model(*arguments, **options)
        most = int(self.context_length * MOST_OF_WINDOW)
        self.threshold_tokens = min(summa.settings["takeover_threshold"], most)
        self.tail_token_budget = int(self.threshold_tokens * self.summary_target_ratio)

    def compress(self, messages: list[Json], current_tokens: int | None = None, **options: Any) -> list[Json]:
        reply = summa.hook(
            "takeover",
            _session(self),
            TAKEOVER_SECONDS,
            messages=messages,
            instructions=options.get("focus_topic"),
            context_tokens=current_tokens,
            window_tokens=self.context_length,
        )
        head, keep_from = reply.get("head"), reply.get("keep_from")
        if not (isinstance(head, list) and isinstance(keep_from, int)):
            own: list[Json] = super().compress(messages, current_tokens, **options)
            return own
        self.compression_count += 1
        # Hermes reads these after every compaction, and they may be left from one of its own.
        self._last_compression_made_progress = True
        self._last_compress_aborted = self._last_summary_fallback_used = False
        self._last_summary_error = self._last_aux_model_failure_model = self._previous_summary = None
        return [*head, *messages[keep_from:]]
