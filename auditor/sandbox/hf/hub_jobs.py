"""The Jobs behind Sandboxes: started on one account, and cancelled until the Hub confirms it.

The Hub's shared client has no timeout, so each call is made in the background and the limit is on our wait.
"""

import secrets
import threading
import time
from concurrent.futures import Future, wait
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from huggingface_hub import HfApi, JobInfo, Sandbox
from huggingface_hub.errors import HfHubHTTPError

from auditor.credentials import Credentials
from auditor.errors import NoCreditError, RunEndedError, RunError, SandboxError, UsageError
from auditor.redaction import Redactor
from auditor.sandbox.contract import SandboxSpec
from auditor.sandbox.hf.job_prices import BASIC_FLAVOR, BASIC_USD_PER_MINUTE, cost_usd
from auditor.sandbox.ownership import is_abandoned, ownership
from auditor.text import one_line
from auditor.threads import in_background

LABEL = "readiness-audit"
START_SECONDS = 300
"""A large image may have to be pulled first."""
CANCEL_SECONDS = 30
_ASKING_SECONDS = 10
_POLL_SECONDS = 0.05
_LIVE = ("SCHEDULING", "RUNNING")


class Account:
    def __init__(self, credentials: Credentials) -> None:
        # Given no token, the library would take the machine's, and bill its owner.
        if not credentials.hub_token:
            raise UsageError("the hf sandbox needs HF_TOKEN, set to a token that may start Jobs")
        self.token, self.namespace = credentials.hub_token, credentials.hub_namespace
        self.api = HfApi(token=self.token)
        self._redactor = Redactor([self.token])

    def live_jobs(self, labels: dict[str, str]) -> list[JobInfo]:
        found = self.api.list_jobs(status=[*_LIVE], labels=labels, namespace=self.namespace, timeout=_ASKING_SECONDS)
        # Check the labels again: cancelling one of the user's own Jobs is far worse than missing one of ours.
        return [job for job in found if labels.items() <= (job.labels or {}).items() and job.status.stage in _LIVE]

    def any_started(self, labels: dict[str, str]) -> bool:
        """True if a Job with these labels got past scheduling, which is when billing begins."""
        found = self.api.list_jobs(labels=labels, namespace=self.namespace, timeout=_ASKING_SECONDS)
        return any(job.started_at for job in found)

    def cancel(self, job_id: str) -> bool:
        """Cancels a Job, and returns True once it has ended. `Sandbox.kill` would only log a failure."""
        with suppress(HfHubHTTPError):  # A Job that is over may refuse, so only its stage counts.
            self.api.cancel_job(job_id=job_id, namespace=self.namespace)
        return self._has_ended(job_id)

    def may_be_live(self, job_id: str) -> bool:
        """False only if the Hub says that it has ended."""
        with suppress(Exception):
            return not in_background(lambda: self._has_ended(job_id)).result(_ASKING_SECONDS)
        return True

    def clear_leftovers(self) -> list[str]:
        """Cancels abandoned Jobs for a few seconds at most, and returns their names. Errors are ignored."""
        cleared: list[str] = []

        def clear() -> None:
            for job in self.live_jobs({LABEL: "sandbox"}):
                if is_abandoned(f"{LABEL}-", job.labels or {}) and self.cancel(job.id):
                    cleared.append(f"Job {job.id}")

        wait([in_background(clear)], _ASKING_SECONDS)
        return cleared

    def usd_per_minute(self, flavor: str) -> float | None:
        if flavor == BASIC_FLAVOR:
            return BASIC_USD_PER_MINUTE
        with suppress(Exception):  # An unknown price is reported as unknown.
            for hardware in in_background(self.api.list_jobs_hardware).result(_ASKING_SECONDS):
                if (hardware.name, hardware.unit_label) == (flavor, "minute"):
                    return hardware.unit_cost_usd
        return None

    def explain(self, error: BaseException) -> str:
        if isinstance(error, HfHubHTTPError):
            said = f"the Hub answered {error.response.status_code}: {error.server_message or 'no reason given'}"
        else:
            said = str(error) or type(error).__name__
        return one_line(self._redactor.scrub(said)).rstrip(".")

    def refusal(self, error: BaseException) -> RunError:
        status = error.response.status_code if isinstance(error, HfHubHTTPError) else None
        if status == HTTPStatus.PAYMENT_REQUIRED:
            return NoCreditError(
                f"a Hugging Face Sandbox needs prepaid credit. Add some at {self.api.endpoint}/settings/billing, "
                "and run the audit again"
            )
        is_denied = status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
        advice = ". Check that the token is valid and may start Jobs" if is_denied else ""
        return SandboxError(f"the Hugging Face Sandbox did not start ({self.explain(error)}){advice}")

    def _has_ended(self, job_id: str) -> bool:
        return self.api.inspect_job(job_id=job_id, namespace=self.namespace).status.stage not in _LIVE


class Job:
    """One Sandbox's Job. It has a label of its own, since the client tells us its id only once it is ready."""

    def __init__(self, account: Account, spec: SandboxSpec, usd_per_minute: float | None, **options: Any) -> None:
        """`options` are for `Sandbox.create`."""
        self._account, self._usd_per_minute = account, usd_per_minute
        self._own_label = {f"{LABEL}-job": secrets.token_hex(8)}
        self._began = time.monotonic()
        self._ids: set[str] = set()
        self._ending: Future[float | None] | None = None
        self._give_up_at = float("inf")
        self._lock = threading.Lock()
        self._starting = in_background(
            lambda: Sandbox.create(
                token=account.token,
                namespace=account.namespace,
                forward_hf_token=False,
                labels={LABEL: "sandbox", **ownership(f"{LABEL}-", spec), **self._own_label},
                start_timeout=START_SECONDS,
                **options,
            )
        )

    def ready(self) -> Sandbox:
        while not wait([self._starting], _POLL_SECONDS).done:
            if self._ending:
                raise RunEndedError("the run has ended")
            if time.monotonic() > self._began + START_SECONDS + _ASKING_SECONDS:
                raise SandboxError("the Hub did not answer in time")
        if error := self._starting.exception():
            raise self._account.refusal(error)
        return self._starting.result()

    def cancel(self, *, patience: float = CANCEL_SECONDS) -> Future[float | None]:
        """Starts to cancel the Job, and returns at once. The shortest `patience` of any caller applies to all."""
        with self._lock:
            self._give_up_at = min(self._give_up_at, time.monotonic() + patience)
            self._ending = self._ending or in_background(self._cancel_until_confirmed)
            return self._ending

    def close(self) -> float | None:
        """Cancels the Job and returns what it cost. Raises `SandboxError` if it may still be running."""
        ending = self.cancel()
        while not ending.done() and time.monotonic() < self._give_up_at:
            wait([ending], _POLL_SECONDS)
        if ending.done() and not ending.exception():
            return ending.result()
        raise SandboxError(
            f"the Hub did not confirm the end of {' '.join(['Job', *self._ids])}. It ends by itself once idle; "
            f"to end it now, see {self._account.api.endpoint}/settings/jobs"
        )

    def _cancel_until_confirmed(self) -> float | None:
        pause, deadline = 2 * _POLL_SECONDS, time.monotonic() + CANCEL_SECONDS
        try:
            while time.monotonic() < deadline:
                with suppress(Exception):  # Whatever went wrong, the remedy is to ask again.
                    if self._try_to_cancel():
                        return self._cost()
                time.sleep(pause)
                pause = min(1.5 * pause, 2)
            raise TimeoutError
        finally:
            self._starting.add_done_callback(_release)

    def _try_to_cancel(self) -> bool:
        is_settled = self._starting.done()
        if is_settled and not self._starting.exception():
            self._ids.add(self._starting.result().id)
        elif is_settled and self._was_refused():
            return True
        elif not self._ids:
            self._ids.update(job.id for job in self._account.live_jobs(self._own_label))
        # While the request to create it is under way, finding no Job proves nothing.
        return all(map(self._account.cancel, self._ids)) if self._ids else is_settled

    def _was_refused(self) -> bool:
        """True if the Hub refused to create the Job, so there is none to cancel."""
        error = self._starting.exception() if self._starting.done() else None
        if not isinstance(error, HfHubHTTPError):
            return False
        return error.response.is_client_error and error.response.request.method == "POST"

    def _cost(self) -> float | None:
        was_ready = self._starting.done() and not self._starting.exception()
        if self._was_refused() or not (was_ready or self._account.any_started(self._own_label)):
            return 0.0
        if self._usd_per_minute is None:
            return None
        return cost_usd(time.monotonic() - self._began, self._usd_per_minute)


def _release(starting: Future[Sandbox]) -> None:
    if not starting.exception():
        starting.result().close()
