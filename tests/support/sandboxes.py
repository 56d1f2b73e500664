"""Real sandboxes. Where one is missing, its tests fail in CI and are skipped elsewhere."""

import os
import shutil
from pathlib import Path

import pytest

from auditor.errors import SandboxError

IMAGE = "readiness-audit-test"


def pytest_configure():
    os.environ.setdefault("READINESS_AUDIT_IMAGE", IMAGE)
    for service in ("redis", "postgres"):
        os.environ.setdefault(f"READINESS_AUDIT_{service.upper()}_IMAGE", f"{IMAGE}-{service}")


def missing(what):
    reason = f"{what}; run scripts/prepare-tests.sh"
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def docker_backend():
    import docker

    from auditor.sandbox.docker import DockerBackend

    try:
        backend = DockerBackend()
    except SandboxError as error:
        missing(error)
    image = os.environ["READINESS_AUDIT_IMAGE"]
    with docker.from_env().api as api:
        if not api.images(name=image):
            missing(f"the image {image} is not built")
    return backend


@pytest.fixture(scope="session")
def bubblewrap_backend():
    from auditor.sandbox.bubblewrap import BubblewrapBackend
    from auditor.sandbox.contract import SandboxSpec

    try:
        backend = BubblewrapBackend()
        backend.open(SandboxSpec(run_id="test")).close()
    except SandboxError as error:
        missing(error)
    return backend


@pytest.fixture(scope="session")
def service_programs(docker_backend):
    """Debian's Redis and PostgreSQL, and the images that are made of them."""
    import docker

    with docker.from_env().api as api:
        images = [api.images(name=os.environ[f"READINESS_AUDIT_{name}_IMAGE"]) for name in ("REDIS", "POSTGRES")]
    if not (all(images) and shutil.which("redis-server") and any(Path("/usr/lib/postgresql").glob("*/bin/initdb"))):
        missing("Redis, PostgreSQL or their images are missing")


@pytest.fixture(scope="session", params=["bubblewrap", "docker"])
def backend(request):
    return request.getfixturevalue(f"{request.param}_backend")


@pytest.fixture
def open_sandbox():
    """`open_sandbox(backend, **spec)`, closed at teardown."""
    from auditor.sandbox.contract import SandboxSpec

    opened = []

    def open_one(backend, **spec):
        opened.append(backend.open(SandboxSpec(**{"run_id": "test", **spec})))
        return opened[-1]

    yield open_one
    for sandbox in opened:
        sandbox.close()


@pytest.fixture
def open_workspaces(request, journey):
    """`open_workspaces(audit=None, backend=None)`: on bubblewrap unless told, reaching only package sources."""
    from auditor.config import Audit, Target
    from auditor.sandbox.contract import SandboxSpec
    from auditor.workspace import Workspaces

    opened = []

    def open_all(audit=None, backend=None):
        audit = audit or Audit(target=Target(name="Test", docs_url="https://docs.example.test"))
        runtime = audit.runtime
        network = "none" if runtime.network == "none" else "packages"
        spec = SandboxSpec(run_id="test", image=runtime.docker_image, env=runtime.env, network=network)
        opened.append(Workspaces(audit, backend or request.getfixturevalue("bubblewrap_backend"), spec, journey))
        return opened[-1]

    yield open_all
    for workspaces in opened:
        workspaces.close()


@pytest.fixture(scope="module")
def sandbox(backend):
    """One offline sandbox for a whole module, on each back end in turn."""
    from auditor.sandbox.contract import SandboxSpec

    opened = backend.open(SandboxSpec(run_id="test", env={"GIVEN": "by the audit"}))
    yield opened
    opened.close()


@pytest.fixture
def serve_http():
    """`serve_http(answer)` gives a loopback port. `answer(request)` returns the status, the headers and the body."""
    import threading
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    servers = []

    def serve(answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, headers, body = answer(self)
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            def do_POST(self):
                self.do_GET()

            def log_message(self, *arguments):
                pass

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return servers[-1].server_port

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()
