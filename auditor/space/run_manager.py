"""Starts, stops and publishes runs. Every permission rule is here, since a caller can bypass the page."""

import logging
import secrets
import shutil
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from auditor.audit import RunOptions, run_audit
from auditor.credentials import Credentials
from auditor.docs import Browser, WebCache, open_docs
from auditor.errors import AuditError, UsageError
from auditor.redaction import Redactor
from auditor.reports.folder import slug
from auditor.space.audit_form import MAX_RUN_SECONDS, AuditForm, RunSpec
from auditor.space.live_run import LiveRun
from auditor.space.publisher import Publisher
from auditor.space.rate_limit import COOLDOWN_SECONDS, RateLimit, starts_cooldown
from auditor.space.settings import Settings
from auditor.space.visitors import SCOPES, Clock, Sessions, Visitor
from auditor.stops import Stop
from auditor.threads import in_background

APP_RUNS = "app-runs"
"""The subfolder of the results folder for the app's runs. The name `runs` is taken by suites."""
MAX_RUNS_KEPT = 50
_ANYONE = ""
"""Visitors who are not signed in cannot be told apart, so they share one cooldown."""
_SECONDS_TO_CLEAN_UP = 120
_ACCOUNT_FAILURES = (Stop.NO_CREDIT, Stop.MODEL_REFUSED, Stop.SANDBOX_FAILED)

_log = logging.getLogger(__name__)


class Caller(NamedTuple):
    tab: str
    session: str | None


class RunManager:
    def __init__(
        self, settings: Settings, *, docs: Callable[..., Browser] = open_docs, clock: Clock = time.time
    ) -> None:
        self.settings, self.clock, self._open_docs = settings, clock, docs
        self.form, self.sessions, self.publisher = AuditForm(settings), Sessions(clock), Publisher(settings, clock)
        self._rate_limit = RateLimit(COOLDOWN_SECONDS if settings.public else 0, clock)
        # Cache pages only in public, where all visitors share one address. A local user may have just edited the page.
        self._web = WebCache() if settings.public else None
        self._runs: list[LiveRun] = []
        self._closed = False
        self._lock = threading.Lock()

    def wait_for(self, caller: Caller) -> str:
        """Says how long the caller must wait at most. Empty if they can start a run now."""
        return self._rate_limit.wait_for(self._account_of(caller.session) or _ANYONE)

    def sign_in_problem(self, visitor: Visitor) -> str:
        """Returns why this sign-in cannot start a run, or "" if it can."""
        if missing := [f"`{scope}`" for scope in SCOPES if scope not in visitor.scopes]:
            return f"A run needs the permission {' and '.join(missing)}. Sign in again and grant it."
        if visitor.expires_at < self.clock() + MAX_RUN_SECONDS + _SECONDS_TO_CLEAN_UP:
            return "Your sign-in could expire before a run ends. Sign in again."
        return ""

    def start(self, caller: Caller, spec: RunSpec) -> LiveRun:
        """Starts a run on the visitor's own account; in the local app, with the machine's credentials."""
        if not self.settings.public:
            return self._launch(caller, spec, Credentials.from_environment(spec.audit.runtime), account=None)
        visitor = self._signed_in(caller)
        if problem := self.sign_in_problem(visitor):
            raise UsageError(problem)
        credentials = Credentials(hub_token=visitor.token, hub_namespace=visitor.name)
        return self._launch(caller, spec, credentials, account=visitor.subject)

    def start_owner_funded(self, caller: Caller, spec: RunSpec) -> LiveRun:
        """Starts a run on the owner's account. It is a separate method, so that no other path can bill the owner."""
        if not self.settings.owner_token:
            raise UsageError("This Space's owner does not pay for runs. Sign in to run one.")
        if not spec.curated:
            raise UsageError("The owner pays for curated journeys only. Sign in to audit a guide of your own.")
        return self._launch(caller, spec, Credentials(hub_token=self.settings.owner_token), account=None)

    def find(self, caller: Caller, key: str) -> LiveRun | None:
        """Returns the run with this key, if it is the caller's."""
        return next((run for run in self._runs_of(caller) if run.key == key), None)

    def latest(self, caller: Caller) -> LiveRun | None:
        """Returns the caller's last finished run."""
        return next((run for run in reversed(self._runs_of(caller)) if run.done.is_set()), None)

    def stop(self, caller: Caller, key: str) -> None:
        """Stops one run. It needs no live session: the tab that started a run can always stop its bill."""
        for run in self._all_runs():
            if (run.key, run.tab) == (key, caller.tab):
                run.cancel.set()

    def stop_all(self, caller: Caller) -> None:
        """Stops whatever the caller's tab started."""
        for run in self._all_runs():
            self.stop(caller, run.key)

    def publish(self, caller: Caller, key: str, *, confirmed_public: bool) -> LiveRun:
        """Starts to publish one of the caller's runs."""
        if not self.settings.publishes:
            raise UsageError("Results are not published from here.")
        if not (run := self.find(caller, key)):
            raise UsageError("This run is not yours, or is no longer kept. If your sign-in has expired, sign in again.")
        if self.publisher.status(run).state == "unavailable":
            raise UsageError("Only a run that has ended with a score can be published.")
        if not (run.spec.curated or confirmed_public):
            raise UsageError("First confirm that the guide and its results are public.")
        visitor = self.sessions.find(caller.session)
        self.publisher.start(run, [visitor.token if visitor else "", self.settings.owner_token or ""])
        return run

    def folder_of(self, key: str, session: str | None) -> Path | None:
        """Returns a run's folder for a download. Downloads have no tab, so a run with no account needs only its key."""
        allowed = (None, self._account_of(session))
        return next((run.folder for run in self._all_runs() if run.key == key and run.account in allowed), None)

    def close(self) -> None:
        """Ends the run under way and admits no other, since a Sandbox would outlive the app."""
        with self._lock:
            self._closed = True
        for run in self._all_runs():
            run.cancel.set()
            run.done.wait(_SECONDS_TO_CLEAN_UP)

    def _signed_in(self, caller: Caller) -> Visitor:
        if visitor := self.sessions.find(caller.session):
            return visitor
        raise UsageError("Your sign-in has expired. Sign in again." if caller.session else "Sign in to run an audit.")

    def _account_of(self, session: str | None) -> str | None:
        visitor = self.sessions.find(session)
        return visitor.subject if visitor else None

    def _all_runs(self) -> list[LiveRun]:
        with self._lock:
            return list(self._runs)

    def _runs_of(self, caller: Caller) -> list[LiveRun]:
        """Returns the caller's runs. A run belongs to the account that paid for it, or else to its tab."""
        account = self._account_of(caller.session)
        return [run for run in self._all_runs() if (run.account == account if run.account else run.tab == caller.tab)]

    def _launch(self, caller: Caller, spec: RunSpec, credentials: Credentials, *, account: str | None) -> LiveRun:
        folder = self.settings.folder / APP_RUNS / f"{slug(spec.audit.target.name)}-{secrets.token_hex(4)}"
        run = LiveRun(spec=spec, folder=folder, tab=caller.tab, account=account)
        with self._lock:
            if self._closed:
                raise UsageError("The app is shutting down. Try again when it is back.")
            self._rate_limit.acquire(account or _ANYONE, spec.audit.max_total_seconds)
            forgotten, self._runs = self._runs[: 1 - MAX_RUNS_KEPT], [*self._runs[1 - MAX_RUNS_KEPT :], run]
        in_background(lambda: self._run(run, credentials))
        for old in forgotten if self.settings.public else []:
            shutil.rmtree(old.folder, ignore_errors=True)
        return run

    def _run(self, run: LiveRun, credentials: Credentials) -> None:
        scrub = Redactor([*credentials.values, self.settings.publish_token or ""]).scrub
        try:
            self._audit(run, credentials)
            if run.spec.curated:
                self.publisher.start(run, credentials.values)
        except AuditError as error:
            run.problem = scrub(str(error))
        except Exception:
            _log.error("A run failed:\n%s", scrub(traceback.format_exc()))
            run.problem = "The auditor itself failed. Its log has the details."
        finally:
            if self.settings.public and not run.account:
                _hide_owners_problem(run)
            run.done.set()

    def _audit(self, run: LiveRun, credentials: Credentials) -> None:
        audit, base, _ = run.spec
        try:
            with closing(self._open_docs(audit, base, shared=self._web)) as docs:
                options = RunOptions(
                    base=base, credentials=credentials, fix=True, listener=run.listen, cancel=run.cancel, docs=docs
                )
                run.card = run_audit(audit, run.folder, options)
        finally:
            self._rate_limit.release(start_cooldown=bool(run.card and starts_cooldown(run.card)))


def _hide_owners_problem(run: LiveRun) -> None:
    """Logs why an owner-funded run failed, and shows the visitor a message that says nothing of the owner's account."""
    if not run.card or run.card.stop in _ACCOUNT_FAILURES:
        _log.error("An owner-funded run failed: %s", run.card.invalid_reason if run.card else run.problem)
        run.card, run.problem = None, "The owner's account cannot run this just now. Sign in to run it on your own."
