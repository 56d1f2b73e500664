"""A run in progress: what its stages share, and what must be let go at its end."""

import threading
from contextlib import ExitStack, suppress
from functools import cached_property
from importlib import import_module

from auditor.actions import actions_of
from auditor.audit.run_options import RunOptions
from auditor.config import Audit, Runtime
from auditor.config.additions import Additions, ecosystem_of_checkout, packed, read_additions
from auditor.config.readers import CODING_READERS
from auditor.config.service_spec import client_variables
from auditor.diagnosis.journey_facts import pages_read
from auditor.docs import open_docs
from auditor.errors import DocsUnavailableError, PageError, RunEndedError, UsageError
from auditor.experiments.checks import try_checks_beforehand
from auditor.experiments.sharing import conditions_of
from auditor.journey.event import PRECHECK
from auditor.journey.log import Journey
from auditor.journey.replay_events import PlanMade
from auditor.journey.run_events import PageFailed, PageRead, PagesOrdered
from auditor.page import Page
from auditor.plan import draft_plan, ecosystem_for
from auditor.plan.main_path import installs_before_its_examples
from auditor.plan.service_steps import wanted_services
from auditor.readers import Reader
from auditor.readers.literal import LiteralReader
from auditor.repair import Documents
from auditor.sandbox import choose_backend
from auditor.sandbox.contract import Backend, SandboxSpec
from auditor.shared_installs import REUSE_SECONDS, SharedSandboxes
from auditor.steps import Plan
from auditor.trials import Trials
from auditor.workspace import Workspaces
from auditor.workspace.checkout import Checkout


def load_reader(runtime: Runtime) -> None:
    """Before runs start side by side. Threads that import parts of one package can deadlock."""
    if runtime.has_agent:
        import_module(
            "auditor.readers.coding" if runtime.reader in CODING_READERS else "auditor.readers.agent.agent_reader"
        )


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

    @property
    def shared_sandboxes(self) -> SharedSandboxes | None:
        """An agent installs for itself, and a billed sandbox belongs to one run."""
        is_alone = self.audit.runtime.has_agent or self.backend.max_sandboxes is not None
        return None if is_alone else self.options.sandboxes

    @cached_property
    def additions(self) -> Additions:
        return read_additions(self.audit.runtime, self.options.base)

    @cached_property
    def pages(self) -> list[Page]:
        """The entry page, and those that are to be followed after it."""
        try:
            pages = self.docs.to_follow(self.audit.target)
        except PageError as error:
            self.journey.record(PageFailed(url=error.url, problem=error.problem, detail=error.detail))
            raise DocsUnavailableError(str(error)) from error
        if self.audit.target.in_order and (route := self.docs.route):
            self.journey.record(PagesOrdered(sources=tuple(route.sources), left_out=tuple(route.left_out)))
        # With no docs the pages only choose the sandbox's image, which must be that of the other arms.
        return (
            pages if self.audit.runtime.no_docs else [self.journey.record(PageRead(page=page)).page for page in pages]
        )

    @cached_property
    def plan(self) -> Plan:
        target = self.audit.target
        try:
            plan = draft_plan(self.pages, target.blocks, keys=self.audit.runtime.keys, strict=bool(target.plan))
        except UsageError as error:
            raise UsageError(f"{target.plan}: {error}") from None
        if not self.audit.runtime.no_docs:
            self.journey.record(PlanMade(plan=plan))
        return plan

    def documents(self) -> Documents:
        """Returns the run's pages, and each further one that an agent has read, with their plans."""
        plans, pages = [self.plan], list(self.pages)
        for url in dict.fromkeys(page.url for page in pages_read(self.journey.events)):
            with suppress(PageError):
                if url not in self.plan.pages:
                    pages.append(self.docs.read(url))
                    plans.append(draft_plan(pages[-1:], self.audit.target.blocks, keys=self.audit.runtime.keys))
                    self.journey.record(PlanMade(plan=plans[-1]))
        return Documents(self.audit, self.options.base, plans, pages, actions_of(self.journey.events))

    def open_workspaces(self) -> Workspaces:
        runtime, credentials = self.audit.runtime, self.options.credentials
        services = wanted_services(runtime.services, self.plan.steps)
        bound = credentials.bound(runtime)
        secrets = {**credentials.secrets, **{secret.name: secret.placeholder for secret in bound}}
        spec = SandboxSpec(
            run_id=self.id,
            image=runtime.docker_image,
            language=ecosystem_for(self.plan).runtime,
            env={**client_variables(services), **runtime.env, **secrets},
            bound_secrets=bound,
            network=runtime.network,
            allowed_hosts=self.audit.allowed_hosts,
            lifetime_seconds=self.audit.max_total_seconds + (REUSE_SECONDS if self.shared_sandboxes else 0),
        )
        template = packed(self.additions.template) if runtime.template else b""
        workspaces = Workspaces(self.audit, self.backend, spec, self.journey, template, services, self._checkout())
        with self._lock:
            if self._closed:
                raise RunEndedError("the run has ended")
            self._held.callback(workspaces.close)
        return workspaces

    def _checkout(self) -> Checkout | None:
        files = self.additions.checkout
        if not (found := ecosystem_of_checkout(files, ecosystem_for(self.plan))):
            return None
        ecosystem, is_built = found
        return Checkout(ecosystem, packed(files), is_built, installs_before_its_examples(self.plan.steps))

    def try_checks_beforehand(self, workspaces: Workspaces) -> None:
        def make() -> bool:
            try_checks_beforehand(self.audit.target, workspaces)
            return True

        self.options.experiments.once((PRECHECK, conditions_of(self.audit)), [PRECHECK], self.journey, make)

    def reader(self, trials: Trials) -> Reader:
        if not self.audit.runtime.has_agent:
            return LiteralReader(self.plan, trials)
        options = self.options
        if self.audit.runtime.reader in CODING_READERS:
            from auditor.readers.coding import CodingReader

            return CodingReader(
                self.audit, self.docs, options.credentials, self.backend, self.additions, options.allowance
            )
        from auditor.readers.agent.agent_reader import AgentReader  # smolagents takes half a second to import

        return AgentReader(self.audit, self.docs, options.credentials, self.journey, allowance=options.allowance)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._held.close()
