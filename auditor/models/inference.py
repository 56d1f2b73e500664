"""A model on Inference Providers or on any OpenAI-compatible server: metered, retried and recorded."""

import json
import re
import time
from typing import Any
from urllib.parse import urlsplit

import httpx2
from huggingface_hub import constants
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled
from smolagents.models import ChatMessage, InferenceClientModel, MessageRole

from auditor.config import Runtime
from auditor.credentials import Credentials
from auditor.journey.agent_events import ModelCalled, ModelRetried
from auditor.journey.log import Journey
from auditor.models.access import model_and_provider, require_access
from auditor.models.allowance import Allowance
from auditor.models.failures import EmptyReplyError, RequestFailedError, http_failure
from auditor.models.meter import Meter
from auditor.models.prices import find_prices
from auditor.models.reply import REASONING_KEYS, Message, Reply, read_reply
from auditor.models.retries import Retries
from auditor.threads import finish_within

_LENGTH_LIMITS = ("max_tokens", "max_completion_tokens")
"""The parameters to try, in order. Servers accept one or the other, and a small one may refuse both."""
_TOOL_CHOICE = re.compile("tool.choice", re.IGNORECASE)
_AFTER_AN_EMPTY_REPLY: list[Message] = [
    {"role": "assistant", "content": "(no reply)"},
    {"role": "user", "content": "[That was empty. Call a tool.]"},
]
"""Sent with a retry. Some models fall silent when they think they are done, and would again without it."""


class InferenceModel(InferenceClientModel):
    """A smolagents model that sends native tool messages, where the stock one rewrites tool calls as prose."""

    def __init__(
        self, runtime: Runtime, credentials: Credentials, journey: Journey, allowance: Allowance | None = None
    ) -> None:
        require_access(runtime, credentials)
        # Otherwise the client asks the Hub for a list of coding agents, even on its way to a server on localhost.
        constants.HF_HUB_DISABLE_TELEMETRY = True
        timeout = runtime.model_timeout_seconds
        route: dict[str, Any] = {"timeout": timeout, "retry": False, **_route(runtime, credentials)}
        super().__init__(**route)
        self.step = 0
        """The turn that the next call belongs to."""
        self._journey = journey
        self._name = runtime.model_id if runtime.model_base_url else self.model_id
        self._meter = Meter(find_prices(runtime, journey.ended), runtime.max_cost_usd, journey.ended, allowance)
        self._retries = Retries(journey, allowance or Allowance(), timeout=timeout, run_seconds=runtime.max_run_seconds)
        self._tool_choice = "required"
        self._length_limits = list(_LENGTH_LIMITS)
        self._withheld_keys: tuple[str, ...] = ()

    def ask(self, messages: list[Message], tools: list[Message]) -> Reply:
        """Returns the model's reply, retrying as needed. Raises a `RunError` if there will be none."""
        reminder: list[Message] = []

        def attempt(timeout: float) -> Reply:
            try:
                return self._negotiate([*messages, *reminder], tools, timeout)
            except EmptyReplyError:
                reminder[:] = _AFTER_AN_EMPTY_REPLY
                raise

        return self._retries.call(attempt)

    def generate(
        self,
        messages: list[Any],
        stop_sequences: list[str] | None = None,
        response_format: dict[str, str] | None = None,
        tools_to_call_from: list[Any] | None = None,
        **kwargs: Any,
    ) -> ChatMessage:
        """Calls the model for smolagents, with our `Reply` in `raw`.

        Stop sequences are dropped: they could cut a file short.
        """
        reply = self.ask(messages, [tool.schema for tool in tools_to_call_from or []])
        return ChatMessage(role=MessageRole.ASSISTANT, content=reply.text, raw=reply)

    def parse_tool_calls(self, message: ChatMessage) -> ChatMessage:
        """Returns the message unchanged, since its calls are already parsed."""
        return message

    def _negotiate(self, messages: list[Message], tools: list[Message], timeout: float) -> Reply:
        while True:
            try:
                return self._attempt(messages, tools, timeout)
            except RequestFailedError as failure:
                if not (change := self._ask_for_less(failure)):
                    raise
                self._journey.record(ModelRetried(reason=f"{failure.reason} ({change})", wait_seconds=0))

    def _ask_for_less(self, failure: RequestFailedError) -> str | None:
        """Drops an option that the server may have refused, for the rest of the run. Returns what changed, or None."""
        is_refusal = failure.cause in ("bad_request", "context_full")
        if is_refusal and self._length_limits and any(name in failure.reason for name in _LENGTH_LIMITS):
            return f"trying without {self._length_limits.pop(0)}"
        if is_refusal and not self._withheld_keys and "reasoning" in failure.reason:
            self._withheld_keys = REASONING_KEYS
            return "trying without the model's earlier reasoning"
        # Some servers take the option, and fail whenever the model makes no call. Others refuse it without naming it,
        # so until the first reply this is tried on any refusal.
        is_early = not (self.step and self._retries.has_answered)
        if self._tool_choice == "required" and (_TOOL_CHOICE.search(failure.reason) or (is_refusal and is_early)):
            self._tool_choice = "auto"
            return 'trying tool_choice="auto"'
        return None

    def _attempt(self, messages: list[Message], tools: list[Message], timeout: float) -> Reply:
        messages = [{key: whole[key] for key in whole if key not in self._withheld_keys} for whole in messages]
        with self._meter.reserve(_bytes_of([messages, tools])) as reservation:
            began = time.monotonic()
            limit = dict.fromkeys(self._length_limits[:1], reservation.output_tokens)
            response = self._post(timeout, messages=messages, tools=tools, extra_body=limit)
            reply = read_reply(response, step=self.step, offered=[tool["function"]["name"] for tool in tools])
            reservation.use(reply.tokens, reply_bytes=_bytes_of(response))
        emptiness = None if reservation.was_too_small else reply.emptiness
        read, written, cached = reply.tokens[:3] if reply.tokens else (None, None, None)
        self._journey.record(
            ModelCalled(
                step=0 if emptiness else self.step,  # An empty reply is billed, but does not count as a turn.
                text=reply.text,
                tools=tuple(call.tool for call in reply.calls),
                input_tokens=read,
                output_tokens=written,
                cached_tokens=cached,
                usd=self._meter.usd(reply.tokens),
                seconds=round(time.monotonic() - began, 3),
            )
        )
        if emptiness:
            raise emptiness
        return reply

    def _post(self, timeout: float, **request: Any) -> object:
        request |= {"model": self._name, "tool_choice": self._tool_choice}
        hide = self._journey.redactor.hide
        try:
            return finish_within(timeout, self._journey.ended, lambda: self.client.chat_completion(**request))
        except HfHubHTTPError as error:
            response = error.response
            raise http_failure(response.status_code, hide(response.text), response.headers.get("retry-after")) from None
        except TimeoutError:
            raise RequestFailedError("passing", f"no reply within {timeout:.3g} s") from None
        except OfflineModeIsEnabled:
            raise RequestFailedError("refused", "HF_HUB_OFFLINE forbids every model request; unset it") from None
        except (httpx2.HTTPError, OSError) as error:
            raise RequestFailedError("passing", hide(f"the connection failed: {error}")) from None
        except (ValueError, TypeError, RecursionError):
            raise RequestFailedError("passing", "the reply is not a chat completion") from None


def _route(runtime: Runtime, credentials: Credentials) -> dict[str, Any]:
    """Returns the client's arguments.

    They always include a token, or the libraries would look for one on the machine.
    """
    if not runtime.model_base_url:
        model, provider = model_and_provider(runtime)
        # With the provider as a suffix, the router picks it and the client makes no extra request to the Hub.
        routed = model if provider == "auto" else f"{model}:{provider}"
        return {"model_id": routed, "provider": "auto", "token": credentials.hub_token}
    base = urlsplit(runtime.model_base_url)
    # Given in full, since the client would add /v1 to a path such as /v1beta/openai.
    path = (base.path.rstrip("/").removesuffix("/chat/completions") or "/v1") + "/chat/completions"
    url = base._replace(path=path).geturl()
    if credentials.model_key:
        return {"model_id": url, "token": credentials.model_key}
    return {"model_id": url, "token": "unused", "client_kwargs": {"headers": {"authorization": None}}}


def _bytes_of(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
