"""A run in progress: what its stages share, and what must be let go at its end."""

import threading
from contextlib import ExitStack
from functools import cached_property
from importlib import import_module

from auditor.audit.options import RunOptions
from auditor.config import Audit, Runtime
from auditor.config.additions import Additions, packed, read_additions
from auditor.config.readers import CODING_READERS
from auditor.docs import open_docs
from auditor.errors import DocsUnavailableError, PageError, RunEndedError
from auditor.experiments.checks import try_checks_beforehand
from auditor.experiments.sharing import conditions_of
from auditor.journey.event import PRECHECK
from auditor.journey.log import Journey
from auditor.journey.run_events import PageFailed, PageRead
from auditor.page import Page
from auditor.readers.literal import LiteralReader, language_of
from auditor.readers.protocol import Reader
from auditor.sandbox import choose_backend
from auditor.sandbox.protocol import Backend, SandboxSpec
from auditor.workspace import Workspaces


def load_reader(runtime: Runtime) -> None:
    """Before runs start side by side. Threads that import parts of one package can deadlock."""
    if runtime.has_agent:
        import_module("auditor.readers.coding" if runtime.reader in CODING_READERS else "auditor.readers.agent.reader")


class Run:
    def __init__(self, run_id: str, audit: Audit, options: RunOptions, journey: Journey) -> None:
        self.id, self.audit, self.options, self.journey = run_id, audit, options, journey
        self.docs = options.docs or open_docs(audit, options.base)
        self._held = ExitStack()
        self._lock = threading.Lock()
        self._closed = False
        if not options.docs:
            self._held.callback(self.docs.close)

    @cached_property
    def backend(self) -> Backend:
        return choose_backend(self.audit.runtime, self.options.credentials)

    @cached_property
    def additions(self) -> Additions:
        return read_additions(self.audit.runtime, self.options.base)

    def read_entry(self) -> Page:
        try:
            entry = self.docs.entry()
        except PageError as error:
            self.journey.record(PageFailed(url=error.url, problem=error.problem, detail=error.detail))
            raise DocsUnavailableError(str(error)) from error
        # With no docs the page only chooses the sandbox's image, which must be that of the other arms.
        return entry if self.audit.runtime.no_docs else self.journey.record(PageRead(page=entry)).page

    def workspaces_for(self, entry: Page) -> Workspaces:
        runtime, credentials = self.audit.runtime, self.options.credentials
        spec = SandboxSpec(
            run_id=self.id,
            image=runtime.docker_image,
            language=language_of(entry),
            env={**runtime.env, **credentials.secrets},
            network=runtime.network,
            allowed_hosts=self.audit.allowed_hosts,
            lifetime_seconds=self.audit.longest_seconds,
        )
        template = packed(self.additions.template) if runtime.template else b""
        workspaces = Workspaces(self.audit, self.backend, spec, self.journey, template)
        with self._lock:
            if self._closed:
                raise RunEndedError("the run has ended")
            self._held.callback(workspaces.close)
        return workspaces

    def try_checks_beforehand(self, workspaces: Workspaces) -> None:
        def make() -> bool:
            try_checks_beforehand(self.audit.target, workspaces)
            return True

        self.options.experiments.once((PRECHECK, conditions_of(self.audit)), [PRECHECK], self.journey, make)

    def try_fixes(self, workspaces: Workspaces) -> None:
        if self.options.fix:
            from auditor.experiments.fixing import try_fixes

            try_fixes(self.audit, self.docs, self.options.base, workspaces, self.journey)

    def reader(self, workspaces: Workspaces) -> Reader:
        if not self.audit.runtime.has_agent:
            return LiteralReader(self.audit, workspaces)
        options = self.options
        if self.audit.runtime.reader in CODING_READERS:
            from auditor.readers.coding import CodingReader

            return CodingReader(
                self.audit, self.docs, options.credentials, self.backend, self.additions, options.allowance
            )
        from auditor.readers.agent.reader import AgentReader  # smolagents takes half a second to import

        return AgentReader(self.audit, self.docs, options.credentials, self.journey, allowance=options.allowance)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._held.close()
