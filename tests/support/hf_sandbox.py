"""Hugging Face Sandboxes on the loopback Hub. Each Job is a real container, whose root control server holds the token.

    credentials = Credentials(hub_token=hf_sandbox_server.token)          # in this process, or
    cli.env |= hf_sandbox_server.env                                      # in another, HF_TOKEN included
    hf_sandbox_server.hub.accounts["hf_oauth_x"] = "visitor"              # any account of the Hub may start Jobs
    hf_sandbox_server.jobs, hf_sandbox_server.live                        # each has .spec, .owner, .token, .stage

    hf_sandbox_server.has_credit = False                                  # 402
    hf_sandbox_server.start_seconds = 60                                  # Jobs stay in SCHEDULING
    hf_sandbox_server.hub.fail("/cancel", 500, Reply())                   # refused, then accepted but not done
    hf_sandbox_server.stream_fault = "drops"                              # or "stalls", at the stream's next event

Whatever image is asked for, the test image runs. Its only way out is to this machine's package sources, which stand
in for the public registries; an allowlist opens that way only if it names pip's own default index.
"""

import json
import os
import secrets
import shutil
import socket
import socketserver
import tempfile
import threading
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.support.hub")  # It is imported here before its turn as a plugin.

from tests.support.hub import OWNER, HubServer, Reply, refusal  # noqa: E402

TOKEN = "hf_" + "jobs" * 8
_LIVE = ("SCHEDULING", "RUNNING")
_SERVER = "/{job_id}--49983.jobs"
_PROXY_PORT = 29_129
_GUESTS = Path(__file__).with_name("guests")


class Machine:
    """A container with Docker's default capabilities, as on the service. Two sockets in a folder join it to us."""

    def __init__(self, variables, *, online, outside):
        import docker

        from auditor.sandbox.contract import SandboxSpec
        from auditor.sandbox.egress_proxy import EgressProxy
        from auditor.sandbox.package_sources import PackageSources

        self._folder = Path(tempfile.mkdtemp(prefix="job-"))
        settings = outside.settings(online=online)
        sources = PackageSources(settings)
        gate = EgressProxy(SandboxSpec(run_id="job", network="packages" if online else "none"), sources, outside)

        def serve(connection, *_):
            with suppress(OSError):
                gate.serve(connection)

        self._way_out = socketserver.ThreadingUnixStreamServer(str(self._folder / "out"), serve)
        self._way_out.daemon_threads = True
        threading.Thread(target=self._way_out.serve_forever, args=(0.01,), daemon=True).start()
        (self._folder / "certificates").write_text(settings.certificates)
        image_settings = {
            **sources.variables,
            **dict.fromkeys(["http_proxy", "https_proxy"], f"http://127.0.0.1:{_PROXY_PORT}"),
            **dict.fromkeys(["PIP_CERT", "NODE_EXTRA_CA_CERTS"], "/etc/certificates.pem"),
            "no_proxy": "localhost,127.0.0.1",
        }
        self._engine = docker.from_env()
        self.container = self._engine.containers.run(
            os.environ["READINESS_AUDIT_IMAGE"],
            ["python3", "-I", "-S", "-c", (_GUESTS / "control_server.py").read_text(), str(_PROXY_PORT)],
            environment=image_settings | variables,
            volumes={str(self._folder): {"bind": "/.service"}},
            network_mode="none",
            use_config_proxy=False,
            detach=True,
            auto_remove=True,
        )

    def ask(self, request, body=b""):
        """The lines of the control server's answer."""
        with socket.socket(socket.AF_UNIX) as line, suppress(ConnectionResetError):
            line.connect(str(self._folder / "control"))
            line.sendall(json.dumps(request).encode() + b"\n" + body)
            line.shutdown(socket.SHUT_WR)
            with line.makefile("rb") as answer:
                yield from answer

    @property
    def is_up(self):
        with suppress(OSError):
            return bool(list(self.ask({"kind": "health"})))
        return False

    def refuse_connections_of_other_users(self):
        """What the service's allowlist does to every user but the control server's."""
        self._engine.containers.run(
            os.environ["READINESS_AUDIT_IMAGE"],
            ["python3", "-c", (_GUESTS / "only_root_connects.py").read_text()],
            network_mode=f"container:{self.container.id}",
            cap_add=["NET_ADMIN"],
            remove=True,
        )

    def destroy(self):
        from docker.errors import APIError

        with suppress(APIError):  # It has ended by itself.
            self.container.kill()
        self._engine.close()
        self._way_out.shutdown()
        self._way_out.server_close()
        shutil.rmtree(self._folder, ignore_errors=True)


class Job:
    def __init__(self, spec, owner, token):
        self.id, self.spec, self.owner, self.token = secrets.token_hex(12), spec, owner, token
        self.network = json.loads(spec["environment"].get("SBX_NETWORK", "null"))
        self.machine = None
        self.cancelled = threading.Event()
        self._was_up = False

    @property
    def stage(self):
        if self.cancelled.is_set():
            return "CANCELED"
        was_up = self._was_up
        if self.machine and self.machine.is_up:
            self._was_up = True
            return "RUNNING"
        return "COMPLETED" if was_up else "SCHEDULING"


class SandboxService:
    token = TOKEN

    def __init__(self, hub):
        from auditor.sandbox.egress_proxy import Outside

        self.hub, self.jobs = hub, []
        self.has_credit, self.start_seconds = True, 0
        self.stream_fault = None
        self.on_boot = lambda job: None
        """Called with each Job once its container is there, and before it is reported ready."""
        self._outside, self._threads, self._ready = Outside(), [], set()
        hub.accounts[TOKEN] = OWNER
        hardware = {"name": "cpu-upgrade", "prettyName": "CPU", "cpu": "8", "ram": "32 GB", "unitLabel": "minute"}
        for method, pattern, handler in [
            ("POST", "/api/jobs/{owner}", self._create),
            ("GET", "/api/jobs/{owner}", self._list),
            ("GET", "/api/jobs/hardware", lambda _: [hardware | {"unitCostMicroUSD": 500, "unitCostUSD": 0.0005}]),
            ("GET", "/api/jobs/{owner}/{job_id}", lambda request, **job: self._describe(self._find(request, **job))),
            ("POST", "/api/jobs/{owner}/{job_id}/cancel", self._cancel),
            ("GET", _SERVER + "/health", self._health),
            ("POST", _SERVER + "/v1/exec", self._exec),
            ("PUT", _SERVER + "/v1/files/write", self._write),
            ("GET", _SERVER + "/v1/files/{kind}", self._read),
        ]:
            hub.route(method, pattern, handler)

    @property
    def env(self):
        return self.hub.env | {"HF_TOKEN": TOKEN}

    @property
    def live(self):
        return [job for job in self.jobs if job.stage in _LIVE]

    def close(self):
        for job in self.jobs:
            job.cancelled.set()
        for thread in self._threads:
            thread.join()

    def _create(self, request, owner):
        owner = self._owner(request, owner)
        if not self.has_credit:
            raise refusal(402, "Pre-paid credit balance is insufficient")
        labels = request.json["labels"]
        if not all(text.replace("-", "").replace("_", "").isalnum() for text in (*labels, *labels.values())):
            raise refusal(400, "Labels take only letters, digits, dashes and underscores")
        self.jobs.append(job := Job(request.json, owner, request.token))
        self._threads.append(thread := threading.Thread(target=self._run, args=(job, self.start_seconds)))
        thread.start()
        return self._describe(job)

    def _run(self, job, delay):
        from pip._internal.models.index import PyPI

        if job.cancelled.wait(delay):
            return
        online = job.network is None or (job.network != "none" and PyPI.netloc in job.network["allow"])
        job.machine = Machine(job.spec["environment"] | job.spec["secrets"], online=online, outside=self._outside)
        try:
            self.on_boot(job)
            self._ready.add(job)
            job.cancelled.wait()
        finally:
            job.machine.destroy()

    def _list(self, request, owner):
        owner = self._owner(request, owner)
        labels = dict(label.split("=") for label in request.query.get("label", ()))
        jobs = [job for job in self.jobs if job.owner == owner and labels.items() <= job.spec["labels"].items()]
        return [self._describe(job) for job in jobs if job.stage in request.query.get("stage", [job.stage])]

    def _cancel(self, request, **job):
        self._find(request, **job).cancelled.set()
        return {}

    def _health(self, request, job_id):
        return {"protocol": 3, "network": self._serving(request, job_id).network}

    def _exec(self, request, job_id):
        return Reply(
            self._through_the_proxy(self._serving(request, job_id).machine.ask({"kind": "exec", **request.json}))
        )

    def _through_the_proxy(self, events):
        with closing(events):
            for event in events:
                if self.stream_fault == "drops":
                    yield event[: len(event) // 2]
                    return
                if not self.stream_fault:
                    yield event

    def _read(self, request, job_id, kind):
        [path] = request.query["path"]
        if not (answer := b"".join(self._serving(request, job_id).machine.ask({"kind": kind, "path": path}))):
            raise refusal(404, f"no such path: {path}")
        return answer[: int(request.query["length"][0])] if kind == "read" else answer

    def _write(self, request, job_id):
        machine = self._serving(request, job_id).machine
        return b"".join(machine.ask({"kind": "write", "path": request.query["path"][0]}, request.body))

    def _owner(self, request, owner):
        account = self.hub.account(request)
        if owner not in ("me", account):
            raise refusal(403, f"No right to run Jobs under {owner}")
        return account

    def _find(self, request, owner, job_id):
        owner = self._owner(request, owner)
        for job in self.jobs:
            if (job.id, job.owner) == (job_id, owner):
                return job
        raise refusal(404, "No such Job")

    def _serving(self, request, job_id):
        job = self._find(request, "me", job_id)
        if job not in self._ready or job.stage != "RUNNING":
            raise refusal(503, "The Job is not running")
        if request.headers.get("X-Sandbox-Token") != job.spec["secrets"]["SBX_TOKEN"]:
            raise refusal(403, "Wrong sandbox token")
        return job

    def _describe(self, job):
        return {
            "id": job.id,
            "owner": {"id": job.owner, "name": job.owner, "type": "user"},
            "startedAt": "2026-01-01T00:00:00.000Z" if job.machine else None,
            "status": {"stage": job.stage, "exposeUrls": [self.hub.url + _SERVER.format(job_id=job.id)]},
            **{key: job.spec[key] for key in ("dockerImage", "environment", "flavor", "labels")},
        }


@contextmanager
def _serving_sandboxes(hub):
    service = SandboxService(hub)
    try:
        yield service
    finally:
        service.close()


@pytest.fixture
def hf_sandbox_server(hub_server, docker_backend):
    with _serving_sandboxes(hub_server) as service:
        yield service


@pytest.fixture(scope="module")
def hf_backend(docker_backend):
    """For a module that shares one sandbox among its tests, with a Hub of its own."""
    from huggingface_hub import close_session, constants

    from auditor.config import Runtime
    from auditor.credentials import Credentials
    from auditor.sandbox.hf.backend import HfBackend

    with HubServer() as hub, pytest.MonkeyPatch.context() as patch, _serving_sandboxes(hub) as service:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        patch.setattr(constants, "ENDPOINT", hub.url)
        patch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        patch.setenv("NO_PROXY", "127.0.0.1")
        close_session()
        yield HfBackend(Runtime(), Credentials(hub_token=service.token))
        hub.shutdown()
    close_session()
