import gzip
import hashlib
import io
import json
import os
import secrets
import tarfile
from contextlib import suppress

import docker
import pytest

from auditor.config import Audit, Runtime, Target
from auditor.errors import SandboxError
from auditor.reports.narration import Narrator
from auditor.sandbox.terminal import Terminal

MEDIA = "application/vnd.docker"


@pytest.fixture
def engine(docker_backend):
    with docker.from_env().api as api:
        yield api


def digest(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


@pytest.fixture
def remote_image(engine, serve_http):
    """One layer of 3 MB, on a registry on loopback."""
    packed, entry = io.BytesIO(), tarfile.TarInfo("noise")
    entry.size = 3 * 10**6
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.addfile(entry, io.BytesIO(os.urandom(entry.size)))
    layers = {"type": "layers", "diff_ids": [digest(packed.getvalue())]}
    config = json.dumps({"os": "linux", "architecture": engine.version()["Arch"], "rootfs": layers}).encode()
    layer = gzip.compress(packed.getvalue(), 1)

    def described(kind, data):
        return {"mediaType": f"{MEDIA}.{kind}", "size": len(data), "digest": digest(data)}

    manifest = {
        "schemaVersion": 2,
        "mediaType": f"{MEDIA}.distribution.manifest.v2+json",
        "config": described("container.image.v1+json", config),
        "layers": [described("image.rootfs.diff.tar.gzip", layer)],
    }

    def answer(request):
        blob = {digest(config): config, digest(layer): layer}.get(request.path.rpartition("/")[2])
        return 200, {"Content-Type": manifest["mediaType"]}, blob or json.dumps(manifest).encode()

    yield (image := f"127.0.0.1:{serve_http(answer)}/noise:1")
    with suppress(docker.errors.ImageNotFound):
        engine.remove_image(image, force=True)


def test_a_pull_is_told_as_it_goes(docker_backend, remote_image, open_workspaces, journey, monkeypatch):
    monkeypatch.setattr("auditor.sandbox.docker._SECONDS_BETWEEN_REPORTS", 0)
    audit = Audit(target=Target(name="T", docs_url="x"), runtime=Runtime(docker_image=remote_image, network="none"))
    with pytest.raises(SandboxError, match="needs both bash"), open_workspaces(audit, docker_backend).open("main"):
        pass
    told = [Narrator().tell(event) for event in journey.events]
    assert told[0].startswith(f"Pulling the image {remote_image}")
    assert told[-1] == "Pulling: 3 MB, 1 of 1 layers done"


def test_only_an_image_without_bytecode_gets_a_cache_for_it(docker_backend, engine, open_sandbox):
    strip = ["sh", "-c", "find /usr/lib/python3* /usr/local/lib -name '*.pyc' -delete"]
    container = engine.create_container(os.environ["READINESS_AUDIT_IMAGE"], strip, network_disabled=True)
    try:
        engine.start(container)
        engine.wait(container)
        engine.commit(container, repository=(image := f"no-bytecode-{secrets.token_hex(4)}"))
    finally:
        engine.remove_container(container, force=True)
    is_cached = "python -c 'import decimal, os; print(os.path.exists(decimal.__cached__), decimal.__cached__[:11])'"
    try:
        sandbox = open_sandbox(docker_backend, image=image)
        terminal = Terminal(sandbox)
        assert terminal.poll(terminal.start(is_cached), wait=60).stdout.head == b"True /workspace/\n"
        sandbox.close()
    finally:
        engine.remove_image(image, force=True)
    assert open_sandbox(docker_backend).run(is_cached, timeout=60).stdout.head == b"True /usr/lib/py\n"
