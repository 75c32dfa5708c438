"""Calls the model at a conversation's own endpoint, and nowhere else.

Hermes' `ctx.llm` would answer a failure by trying any other provider for which it finds a key.
Hermes' modules are imported late, so that a release that moves them breaks only the writer.
"""

import sqlite3
from contextlib import closing
from typing import Any
from urllib.parse import urlsplit

from . import internals
from .program import Json, database

MODEL_SECONDS = 120
ADVICE = "summa sends it to no other; the `api` writer can summarise it"
LAST_USED = """
    SELECT billing_provider, billing_base_url, model FROM session_model_usage
    WHERE session_id = ? AND task = '' AND billing_base_url != '' ORDER BY last_seen DESC LIMIT 1
"""


def live_route() -> Json:
    """The provider, endpoint, key and model of the turn under way. It is empty outside one."""
    normalize = internals.LIVE_ROUTE.find()
    return dict(normalize(None)) if normalize else {}


def recorded_route(session: str) -> Json:
    """The provider, endpoint and model that the conversation last used, with Hermes' key for them."""
    from hermes_cli.runtime_provider import resolve_runtime_provider

    store = database().absolute().as_uri()
    with closing(sqlite3.connect(f"{store}?mode=ro", uri=True)) as connection:
        used = connection.execute(LAST_USED, (session,)).fetchone()
    if not used:
        raise LookupError(f"this Hermes profile has no record of the conversation's provider, and {ADVICE}")
    provider, url, model = used
    for requested in (None, provider, *_custom_providers()):
        try:
            route = resolve_runtime_provider(requested=requested, target_model=model)
        except Exception:  # noqa: BLE001 - this provider has no login
            continue
        if str(route.get("base_url")).rstrip("/") == url.rstrip("/"):
            return {**route, "model": model}
    raise LookupError(f"Hermes no longer has a login for the conversation's {_origin(url)}, and {ADVICE}")


def complete(route: Json, job: Json) -> Json:
    from agent.auxiliary_client import _build_call_kwargs, auxiliary_max_tokens_param

    client, model = _client(route, _allowed(job["model"]) or route["model"])
    messages = [{"role": "system", "content": job["system"]}, {"role": "user", "content": job["prompt"]}]
    request = _build_call_kwargs(
        route["provider"], model, messages, timeout=MODEL_SECONDS, base_url=str(client.base_url)
    )
    cap = auxiliary_max_tokens_param(job["max_tokens"], model=model)
    try:
        response = client.chat.completions.create(**request, **cap)
    except Exception as error:
        # Some endpoints take the cap only under its newer name, and say so.
        if "max_tokens" not in cap or "max_completion_tokens" not in str(error):
            raise
        response = client.chat.completions.create(**request, max_completion_tokens=job["max_tokens"])
    choice = response.choices[0]
    return {
        "text": choice.message.content,
        "cut_off": choice.finish_reason in ("length", "content_filter"),
        "input_tokens": getattr(response.usage, "prompt_tokens", None),
        "output_tokens": getattr(response.usage, "completion_tokens", None),
    }


def _custom_providers() -> list[str]:
    """The user's custom providers. Hermes records each as just `custom`, so all of them must be tried."""
    from hermes_cli.config import get_compatible_custom_providers

    return [f"custom:{entry['name']}" for entry in get_compatible_custom_providers()]


def _allowed(model: str | None) -> str | None:
    """Raises an error unless Hermes' settings let this plugin choose the model."""
    from agent.plugin_llm import _check_overrides, _resolve_trust_policy

    _check_overrides(
        _resolve_trust_policy("summa"),
        requested_provider=None,
        requested_model=model,
        requested_agent_id=None,
        requested_profile=None,
    )
    return model


def _client(route: Json, model: str) -> tuple[Any, str]:
    from agent.auxiliary_client import resolve_provider_client

    url = route["base_url"]
    # Some providers' clients ignore the endpoint that they are given. That of `custom` never does.
    for provider in (route["provider"], *(["custom"] if url.startswith("http") else [])):
        client, name = resolve_provider_client(
            provider,
            model,
            explicit_base_url=url,
            explicit_api_key=route.get("api_key") or "no-key-required",
            api_mode=route.get("api_mode"),
        )
        if client and _origin(str(client.base_url)) == _origin(url):
            return client, name
    raise LookupError(f"Hermes has no client for the conversation's {_origin(url)}, and {ADVICE}")


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}"
