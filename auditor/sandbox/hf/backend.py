"""Opens a dedicated Sandbox, never a pool's, with the same supervisor in it as the local back ends have."""

import threading
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Literal

from auditor.config import Runtime
from auditor.credentials import Credentials
from auditor.ecosystems import ecosystems_in_sandbox
from auditor.ecosystems.protocol import Ecosystem
from auditor.errors import RunEndedError, SandboxError, UsageError
from auditor.sandbox.contract import Sandbox, SandboxSpec
from auditor.sandbox.hf.hub_jobs import Account, Job
from auditor.sandbox.hf.job_prices import MAX_SANDBOXES
from auditor.sandbox.hf.line import Line
from auditor.sandbox.hf.registries import ask_the_image, ask_this_machine
from auditor.sandbox.images import image_for, named_image, needs_of
from auditor.sandbox.limits import Limits
from auditor.sandbox.package_settings import remembered
from auditor.sandbox.supervised import SupervisedSandbox

Policy = Literal["none"] | dict[str, list[str]] | None

SILENCE_SECONDS = 120
_HURRIED_SECONDS = 1.5
_LOOPBACK = ["127.0.0.1", "::1", "0.0.0.0"]
"""The service refuses even these unless they are listed, and many pages call a server that they have started."""
_LIMITS = Limits(memory_bytes=2**50)
"""The machine's size is the limit on memory."""


class HfBackend:
    max_sandboxes = MAX_SANDBOXES

    def __init__(self, runtime: Runtime, credentials: Credentials, *, silence_seconds: float = SILENCE_SECONDS) -> None:
        """A sandbox ends its processes when it has not heard from us for `silence_seconds`."""
        _refuse_services(runtime)
        self._runtime, self._silence_seconds = runtime, silence_seconds
        self.account = Account(credentials)
        self._jobs: dict[Job, str] = {}
        """The id of each Job's run."""
        self._handed_over: set[Job] = set()
        self._settled_runs: set[str] = set()
        self._lock = threading.Lock()

    def open(self, spec: SandboxSpec) -> Sandbox:
        sandbox = self._open(spec, self._policy(spec))
        with self._lock:
            if spec.run_id in self._settled_runs:
                raise RunEndedError("the run has ended")
            self._handed_over.add(sandbox.job)
        return sandbox

    def settle(self, run_id: str) -> list[Job]:
        with self._lock:
            self._settled_runs.add(run_id)
            jobs = [job for job, run in self._jobs.items() if run == run_id]
            for job in jobs:
                job.cancel(patience=_HURRIED_SECONDS)
                del self._jobs[job]
            return [job for job in jobs if job not in self._handed_over]

    @cached_property
    def _usd_per_minute(self) -> float | None:
        return self.account.usd_per_minute(self._runtime.hf_sandbox_flavor)

    def _open(self, spec: SandboxSpec, policy: Policy) -> "_HfSandbox":
        image, price = image_for(spec), self._usd_per_minute
        with self._lock:
            if spec.run_id in self._settled_runs:
                raise RunEndedError("the run has ended")
            job = Job(
                self.account,
                spec,
                price,
                image=image,
                flavor=self._runtime.hf_sandbox_flavor,
                idle_timeout=self._runtime.command_timeout_seconds + self._silence_seconds,
                network=policy,
            )
            self._jobs[job] = spec.run_id
        try:
            remote = job.ready()
            line = Line(
                remote, self.account, silence_seconds=self._silence_seconds, has_allowlist=isinstance(policy, dict)
            )
            return _HfSandbox(job, line, spec, image)
        except BaseException as error:
            with suppress(SandboxError):  # `settle` reports it.
                job.close()
            if any(sign in str(error) for sign in ("API error (400)", "bash is not installed")):
                raise SandboxError(f"{needs_of(image)} ({error})") from error
            raise

    def _policy(self, spec: SandboxSpec) -> Policy:
        if spec.network != "packages":
            return "none" if spec.network == "none" else None
        if pattern := next((host for host in spec.allowed_hosts if host.startswith("*")), None):
            raise UsageError(
                f"runtime.allowed_hosts: the hf sandbox takes no pattern such as {pattern}; name each host"
            )
        registries = [
            host for ecosystem in ecosystems_in_sandbox(spec.language) for host in self._registry_hosts(ecosystem, spec)
        ]
        return {"allow": list(dict.fromkeys([*registries, *spec.allowed_hosts, *_LOOPBACK]))}

    def _registry_hosts(self, ecosystem: Ecosystem, spec: SandboxSpec) -> list[str]:
        """Returns a public registry's hosts. Asking the image costs a Job, so that is only for the page's language."""

        def ask() -> dict[str, list[str]]:
            hosts = ask_this_machine(ecosystem.registry)
            if not hosts and ecosystem.runtime == spec.language:
                scout = self._open(replace(spec, env={}), "none")
                try:
                    hosts = ask_the_image(ecosystem.registry, scout)
                finally:
                    scout.close()
            return {"hosts": hosts} if hosts else {}

        return list(remembered(["public registry", ecosystem.runtime], ask).get("hosts", ()))


def _refuse_services(runtime: Runtime) -> None:
    """Raises `UsageError` for a service that cannot run inside the machine, before any is billed."""
    has_own_image = named_image(SandboxSpec(run_id="", image=runtime.docker_image))
    for service in runtime.services:
        if runtime.network == "none":
            problem = 'with network = "none" nothing in it can connect to localhost; use "packages"'
        elif service.image:
            problem = "it has no containers; give a start command, or use the docker sandbox"
        elif service.known and not has_own_image:
            problem = f"its default image has no {service.known.program}; name one that has it in docker_image"
        else:
            continue
        raise UsageError(f"runtime.services: the hf sandbox cannot offer {service.title}: {problem}")


class _HfSandbox(SupervisedSandbox):
    def __init__(self, job: Job, line: Line, spec: SandboxSpec, image: str) -> None:
        self.job = job
        super().__init__(lambda: line, spec, backend="hf", image=image, limits=_LIMITS, outside=None)

    def close(self) -> float | None:
        super().close()
        return self.job.close()
