"""The model proxy. The sandbox controls a request's content, but never its destination, key or model."""

import socket
import threading
import time
from contextlib import nullcontext

from auditor.config import Runtime
from auditor.errors import ModelRefusedError, ModelUnavailableError, NoCreditError
from auditor.journey.agent_events import ModelRetried
from auditor.journey.log import Journey
from auditor.models.allowance import Allowance
from auditor.models.catalog import coding_prices
from auditor.models.failures import RequestFailedError, http_failure
from auditor.models.meter import LimitReachedError, Meter
from auditor.models.proxy.conversation import Conversation, Witness
from auditor.models.proxy.dialect import MALFORMED
from auditor.models.proxy.exchange import Exchange
from auditor.models.proxy.request import Request, dialect_of
from auditor.models.proxy.upstream import Upstream
from auditor.models.retries import MAX_ATTEMPTS, Retries
from auditor.stops import Stop
from auditor.text import one_line

PLACEHOLDER_KEY = "the-proxy-adds-the-key"
_LAST_REPLY_SECONDS = 3


class ModelProxy:
    def __init__(
        self,
        runtime: Runtime,
        key: str | None,
        journey: Journey,
        allowance: Allowance | None = None,
        witness: Witness | None = None,
    ) -> None:
        journey.redactor.add(filter(None, [key]))
        self._runtime, self._journey = runtime, journey
        self._upstream = Upstream(runtime, key, journey.redactor.hide)
        self._meter = Meter(coding_prices(runtime), runtime.max_cost_usd, journey.ended, allowance)
        times = {"timeout": runtime.model_timeout_seconds, "run_seconds": runtime.max_run_seconds}
        self._retries = Retries(journey, allowance or Allowance(), **times)
        self._under_way = 0
        self._changed = threading.Condition()
        self._closed = False
        self._failures: list[RequestFailedError] = []
        """The turns that have failed since the last successful one."""
        self.conversation = Conversation(journey, runtime.max_steps, witness)
        self.ending: Exception | None = None
        """Why no more calls go through: a cap, or a provider that cannot be used."""

    def serve(self, connection: socket.socket) -> None:
        exchange = Exchange(connection)
        with self._changed:
            self._under_way += 1
        try:
            if request := self._admit(exchange):
                self._answer(request)
        except Exception as error:  # Nobody would see an error in this thread, so the reader's thread raises it.
            if not self._closed:
                self.ending = self.ending or error
        finally:
            exchange.refuse(400, "The audit allows no more calls.")
            with self._changed:
                self._under_way -= 1
                self._changed.notify_all()

    def close(self) -> None:
        """Closes the proxy, after waiting briefly for a last reply that is still being recorded."""
        with self._changed:
            self._changed.wait_for(lambda: not self._under_way, _LAST_REPLY_SECONDS)
            self._closed = True
        self._upstream.close()

    @property
    def failure(self) -> Exception | None:
        """The error that ended the journey, if any: `ending`, or a failed turn that no successful one followed."""
        if not self._failures:
            return self.ending
        failed = self._failures[-1]
        # A cap that was reached while the provider was failing must not cost the docs points.
        if self.ending and not (isinstance(self.ending, LimitReachedError) and failed.cause == "passing"):
            return self.ending
        if failed.cause == "context_full" and self.conversation.steps:
            return LimitReachedError(Stop.CONTEXT_FULL)
        errors = {"passing": ModelUnavailableError, "no_credit": NoCreditError}
        return errors.get(failed.cause, ModelRefusedError)(failed.reason)

    def _admit(self, exchange: Exchange) -> Request | None:
        try:
            exchange.receive()
            if dialect := dialect_of(exchange, self._runtime.inference_provider):
                return Request(exchange, dialect, self._runtime, self._journey.redactor.hide)
            exchange.refuse(404, "The audit's proxy serves only calls to its provider's model.")
        except (*MALFORMED, OSError) as error:
            exchange.refuse(400, f"The audit's proxy cannot take this request: {error}")
        return None

    def _answer(self, request: Request) -> None:
        if self._closed:
            return
        if request.is_step:
            self.conversation.record_results(request.results)
        if not self.ending:
            with self.conversation.step() if request.is_step else nullcontext():
                failure = self._retries.call(lambda timeout: self._attempt(request, timeout))
            if request.is_step:
                self._failures = [*self._failures, failure] if failure else []
            if failure:
                self._journey.record(ModelRetried(reason=f"{failure.reason} (left to the agent)", wait_seconds=0))
                if failure.cause == "passing" and len(self._failures) >= MAX_ATTEMPTS:  # Some agents never give up.
                    raise ModelUnavailableError(f"{failure.reason} (tried {MAX_ATTEMPTS} times)")

    def _attempt(self, request: Request, timeout: float) -> RequestFailedError | None:
        """Sends the request once.

        A failure is raised for a retry if the agent has had nothing yet, and else returned.
        """
        with self._meter.reserve(len(request.exchange.body), request.max_reply_tokens) as reservation:
            request.limit_reply(reservation.output_tokens)
            began = time.monotonic()
            try:
                reply = self._upstream.relay(request, timeout)
            except RequestFailedError as failure:
                if request.exchange.answered:
                    return failure
                raise
            reservation.use(reply.tokens, reply_bytes=len(reply.text) + len(repr(reply.calls)))
        usd, seconds = self._meter.usd(reply.tokens), time.monotonic() - began
        emptiness = None if reservation.was_too_small else reply.emptiness
        fault = emptiness if reply.whole else _broken_off(reply.last_event)
        self.conversation.record_reply(reply, is_step=request.is_step and not fault, usd=usd, seconds=seconds)
        return fault


def _broken_off(last_event: str) -> RequestFailedError:
    """Classifies an error in the middle of a stream. It has no status, so only its text can show it to be permanent."""
    cause = http_failure(400, last_event).cause
    reason = f"the reply broke off at: {one_line(last_event, 400)}"
    return RequestFailedError("passing" if cause == "bad_request" else cause, reason)
