"""Starts, stops and publishes runs. Every rule on who may do what is here, since a caller can skip the page."""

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

from auditor import hub
from auditor.audit import RunOptions, run_audit
from auditor.config import Audit
from auditor.credentials import Credentials
from auditor.docs import Browser, open_docs
from auditor.errors import AuditError, UsageError
from auditor.redaction import Redactor
from auditor.reports.folder import slug
from auditor.space.audit_form import MAX_RUN_SECONDS, AuditForm, RunSpec
from auditor.space.live_run import LiveRun
from auditor.space.rate_limit import COOLDOWN_SECONDS, RateLimit, spends_a_turn
from auditor.space.settings import Settings
from auditor.space.visitors import SCOPES, Clock, Sessions, Visitor
from auditor.threads import in_background

MAX_RUNS_KEPT = 50
_ANYONE = ""
"""Visitors who are not signed in cannot be told apart, so they share one cooldown."""
_SECONDS_TO_CLEAN_UP = 120


class Caller(NamedTuple):
    tab: str
    session: str | None


class RunManager:
    def __init__(
        self, settings: Settings, *, docs: Callable[[Audit, Path], Browser] = open_docs, clock: Clock = time.time
    ) -> None:
        self.settings, self.clock, self._open_docs = settings, clock, docs
        self.form, self.sessions = AuditForm(settings), Sessions(clock)
        self._rate_limit = RateLimit(COOLDOWN_SECONDS if settings.public else 0, clock)
        self.publications = 0
        self._runs: list[LiveRun] = []
        self._closed = False
        self._lock = threading.Lock()

    def obstacle(self, caller: Caller) -> str:
        """What keeps a run from starting now, whatever the form says. A tab's own run needs no mention."""
        if any(run.tab == caller.tab and not run.done.is_set() for run in self._all_runs()):
            return ""
        visitor = self.sessions.find(caller.session)
        if visitor:
            return self.sign_in_problem(visitor) or self._rate_limit.obstacle(visitor.subject)
        return self._rate_limit.obstacle(_ANYONE)

    def sign_in_problem(self, visitor: Visitor) -> str:
        """Why this sign-in will not do for a run, or nothing."""
        if missing := [f"`{scope}`" for scope in SCOPES if scope not in visitor.scopes]:
            return f"A run needs the permission {' and '.join(missing)}. Sign in again and grant it."
        if visitor.expires_at < self.clock() + MAX_RUN_SECONDS + _SECONDS_TO_CLEAN_UP:
            return "Your sign-in could expire before a run ends. Sign in again."
        return ""

    def start(self, caller: Caller, spec: RunSpec) -> LiveRun:
        """On the visitor's own account; in the local app, with the machine's credentials."""
        if not self.settings.public:
            return self._launch(caller, spec, Credentials.from_environment(spec.audit.runtime), owner=None)
        visitor = self._signed_in(caller)
        if sign_in_problem := self.sign_in_problem(visitor):
            raise UsageError(sign_in_problem)
        credentials = Credentials(hub_token=visitor.token, hub_namespace=visitor.name)
        return self._launch(caller, spec, credentials, owner=visitor.subject)

    def start_owner_funded(self, caller: Caller, spec: RunSpec) -> LiveRun:
        """Asked for by name, so that no other path can end up on the owner's account."""
        if not self.settings.owner_token:
            raise UsageError("This Space's owner does not pay for runs. Sign in to run one.")
        if not spec.curated:
            raise UsageError("The owner pays for curated journeys only. Sign in to audit a guide of your own.")
        return self._launch(caller, spec, Credentials(hub_token=self.settings.owner_token), owner=None)

    def stop(self, caller: Caller) -> None:
        """Needs no live session: whoever started a run can always stop its bill."""
        for run in self._all_runs():
            if run.tab == caller.tab:
                run.cancel.set()

    def publish(self, caller: Caller, *, confirmed_public: bool) -> LiveRun:
        run = self.latest(caller)
        if not self.settings.publishes:
            raise UsageError("Results are not published from here.")
        if not run or not run.card:
            raise UsageError("You have no finished run to publish. If your sign-in has expired, sign in again.")
        if not (run.spec.curated or confirmed_public):
            raise UsageError("First confirm that the guide and its results are public.")
        visitor = self.sessions.find(caller.session)
        if not run.published_at:
            self._publish(run, [visitor.token] if visitor else [])
        return run

    def latest(self, caller: Caller) -> LiveRun | None:
        """The caller's last finished run: their account's, or else their tab's."""
        visitor = self.sessions.find(caller.session)
        for run in reversed(self._all_runs()):
            is_theirs = run.tab == caller.tab if run.owner is None else visitor and visitor.subject == run.owner
            if is_theirs and run.done.is_set():
                return run
        return None

    def folder_of(self, key: str, session: str | None) -> Path | None:
        visitor = self.sessions.find(session)
        allowed = (None, visitor.subject if visitor else None)
        return next((run.folder for run in self._all_runs() if run.key == key and run.owner in allowed), None)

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

    def _all_runs(self) -> list[LiveRun]:
        with self._lock:
            return list(self._runs)

    def _launch(self, caller: Caller, spec: RunSpec, credentials: Credentials, *, owner: str | None) -> LiveRun:
        folder = self.settings.folder / "runs" / f"{slug(spec.audit.target.name)}-{secrets.token_hex(4)}"
        run = LiveRun(spec=spec, folder=folder, tab=caller.tab, owner=owner)
        with self._lock:
            if self._closed:
                raise UsageError("The app is shutting down. Try again when it is back.")
            self._rate_limit.enter(owner or _ANYONE)
            forgotten, self._runs = self._runs[: 1 - MAX_RUNS_KEPT], [*self._runs[1 - MAX_RUNS_KEPT :], run]
        in_background(lambda: self._run(run, credentials))
        for old in forgotten if self.settings.public else []:
            shutil.rmtree(old.folder, ignore_errors=True)
        return run

    def _run(self, run: LiveRun, credentials: Credentials) -> None:
        scrub = Redactor([*credentials.values, self.settings.publish_token or ""]).scrub
        try:
            self._audit(run, credentials)
            # An invalid run says nothing about the docs, and may say something about the visitor's account.
            if self.settings.publishes and run.spec.curated and run.card and run.card.status != "invalid":
                self._publish(run, credentials.values)
        except AuditError as error:
            run.problem = scrub(str(error))
        except Exception:
            logging.getLogger(__name__).error("A run failed:\n%s", scrub(traceback.format_exc()))
            run.problem = "The auditor itself failed. Its log has the details."
        finally:
            run.done.set()

    def _audit(self, run: LiveRun, credentials: Credentials) -> None:
        audit, base, _ = run.spec
        try:
            with closing(self._open_docs(audit, base)) as docs:
                options = RunOptions(
                    base=base, credentials=credentials, fix=True, listener=run.listen, cancel=run.cancel, docs=docs
                )
                run.card = run_audit(audit, run.folder, options)
        finally:
            self._rate_limit.leave(spent=bool(run.card and spends_a_turn(run.card)))

    def _publish(self, run: LiveRun, tokens: list[str]) -> None:
        settings = self.settings
        try:
            publication = hub.publish(
                [run.folder],
                dataset=settings.dataset or "",
                token=settings.publish_token or "",
                bucket=settings.bucket,
                secrets=tokens,
            )
        except AuditError as error:
            run.problem = f"It was not published, and nothing is lost: {error}"
            return
        self.publications += 1
        for note in publication.notes:
            logging.getLogger(__name__).warning(note)
        run.problem, run.published_at = "", publication.url_of([*publication.added, *publication.already_there][0])
