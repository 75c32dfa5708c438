"""Restores the state after Hermes' own compaction, and offers summa's engine for a fold or a takeover."""

import functools
import weakref
from typing import Any

from . import internals
from .program import Json, summa, text

_compressors: "weakref.WeakValueDictionary[str, Any]" = weakref.WeakValueDictionary()


def register(ctx: Any) -> str | None:
    """Returns what went wrong, if this Hermes lacks something that a fold needs."""
    loss = internals.NO_COMPACTION
    try:
        _watch_compressors()
        loss = "cannot fold or take a compaction over"
        # Hermes allows one context engine, so summa registers its own only if the fold or takeover is on.
        if summa.settings.get("fold") or summa.settings.get("takeover_threshold"):
            from . import engine

            ctx.register_context_engine(engine.create())
    except Exception as error:  # noqa: BLE001 - the hooks and tools work without this
        internals.report_loss(loss, str(error))
        return str(error)
    return None


def window_tokens(session: str) -> int | None:
    return getattr(_compressors.get(session), "context_length", None)


def unreported_requests(session: str) -> list[Json]:
    """Takes the token usage of the requests not yet reported to summa. Only summa's engine records it."""
    return list(getattr(_compressors.get(session), "take_requests", list)())


def _watch_compressors() -> None:
    """No hook tells of a compaction or of the model's window, so two compressor methods are wrapped."""
    from agent.context_compressor import ContextCompressor

    compress, bind = ContextCompressor.compress, ContextCompressor.bind_session_state

    @functools.wraps(bind)
    def bind_and_remember(self: Any, *arguments: object, **options: object) -> object:
        result = bind(self, *arguments, **options)
        try:
            internals.require_fields(self, ["_session_id", "compression_count", "context_length"])
            _compressors[self._session_id] = self
        except (AttributeError, TypeError) as error:
            internals.report_loss(internals.NO_COMPACTION, str(error))
        return result

    @functools.wraps(compress)
    def compress_and_restore(self: Any, *arguments: object, **options: object) -> object:
        earlier = getattr(self, "compression_count", None)
        kept = compress(self, *arguments, **options)
        try:
            has_compacted = getattr(self, "compression_count", None) != earlier
            return _with_state(kept, self._session_id) if has_compacted else kept
        except Exception as error:  # noqa: BLE001 - Hermes' own compaction must stand
            internals.report_loss("cannot restore the state after a compaction", str(error))
            return kept

    ContextCompressor.bind_session_state = bind_and_remember
    ContextCompressor.compress = compress_and_restore


def _with_state(kept: list[Json], session: str) -> list[Json]:
    if kept[-1].get("role") != "tool":
        # Hermes would merge a message of ours with the next prompt, so the state comes with that prompt.
        summa.hook("compacted", session)
        return kept
    state = text(summa.hook("start", session, reason="compact"), "context")
    return [*kept, {"role": "user", "content": state}] if state else kept
