import os
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import docker
import pytest

from auditor.config import Runtime
from auditor.credentials import Credentials
from auditor.errors import SandboxError
from auditor.sandbox import choose_backend, clear_leftovers, diagnose
from auditor.sandbox.images import OFFICIAL_IMAGES

CONTROLLER = """
import sys, time
from {module} import {name} as Backend
from auditor.sandbox.contract import SandboxSpec
sandbox = Backend().open(SandboxSpec(run_id=sys.argv[1]))
sandbox.run(f"(exec -a {{sys.argv[1]}}-child sleep 600) &", timeout=30)
print("open", flush=True)
time.sleep(600)
"""


@pytest.fixture
def run_id():
    return uuid.uuid4().hex


@pytest.fixture
def engine(docker_backend):
    with docker.from_env().api as api:
        yield api


def containers(engine, run_id):
    return [found["Id"] for found in engine.containers(all=True, filters={"label": f"readiness-audit.run={run_id}"})]


def start_controller(backend, run_id):
    program = CONTROLLER.format(module=type(backend).__module__, name=type(backend).__name__)
    controller = subprocess.Popen([sys.executable, "-c", program, run_id], stdout=subprocess.PIPE)
    assert controller.stdout.readline() == b"open\n"
    return controller


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def is_running(name):
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if file.read_bytes().startswith(name.encode()):
                return True
    return False


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGTERM])
def test_namespaces_end_with_their_controller(bubblewrap_backend, run_id, death):
    with start_controller(bubblewrap_backend, run_id) as controller:
        was_running = eventually(lambda: is_running(f"{run_id}-child"))
        controller.send_signal(death)
    assert was_running
    assert eventually(lambda: not is_running(f"{run_id}-child"))


def test_a_container_removes_itself_when_its_controller_is_killed(docker_backend, engine, run_id):
    with start_controller(docker_backend, run_id) as controller:
        before = containers(engine, run_id)
        controller.kill()
    assert before
    assert eventually(lambda: not containers(engine, run_id))


def test_leftovers_are_cleared_but_never_a_live_runs(docker_backend, engine, run_id):
    with start_controller(docker_backend, run_id) as controller:
        (container,) = containers(engine, run_id)
        engine.pause(container)  # So that it cannot end by itself.
        clear_leftovers()
        spared = containers(engine, run_id)
        controller.kill()
    assert spared == [container]
    choose_backend(Runtime(), Credentials())
    assert eventually(lambda: not containers(engine, run_id))


def test_a_container_is_locked_down_and_its_death_is_an_error(docker_backend, engine, open_sandbox, run_id):
    sandbox = open_sandbox(docker_backend, run_id=run_id)
    (container,) = containers(engine, run_id)
    settings = engine.inspect_container(container)["HostConfig"]
    assert (settings["NetworkMode"], settings["Binds"], settings["LogConfig"]["Type"]) == ("none", None, "none")
    assert all(settings[limit] for limit in ("Memory", "PidsLimit", "NanoCpus", "ReadonlyRootfs"))
    engine.kill(container)
    with pytest.raises(SandboxError, match="ended"):
        sandbox.run("sleep 60", timeout=60)
    sandbox.close()
    assert not containers(engine, run_id)


def test_an_image_that_cannot_be_pulled_is_named(docker_backend, open_sandbox, serve_http):
    image = f"127.0.0.1:{serve_http(lambda request: (404, {}, b''))}/absent:1"
    with pytest.raises(SandboxError, match=f"could not pull {image}"):
        open_sandbox(docker_backend, image=image)


def test_an_image_from_the_environment_is_not_blamed_on_a_toml_key(
    docker_backend, open_sandbox, serve_http, monkeypatch
):
    monkeypatch.setenv("READINESS_AUDIT_IMAGE", f"127.0.0.1:{serve_http(lambda request: (404, {}, b''))}/absent:1")
    with pytest.raises(SandboxError, match="Name a local image in READINESS_AUDIT_IMAGE"):
        open_sandbox(docker_backend, image=None)


def test_an_image_without_python_says_what_it_needs(docker_backend, engine, open_sandbox, run_id):
    engine.import_image_from_data(bytes(1024), repository=f"empty-{run_id}")
    try:
        with pytest.raises(SandboxError, match="needs both bash and python3"):
            open_sandbox(docker_backend, image=f"empty-{run_id}", run_id=run_id)
        assert not containers(engine, run_id)
    finally:
        engine.remove_image(f"empty-{run_id}", force=True)


def test_auto_prefers_docker(docker_backend, open_sandbox):
    assert open_sandbox(choose_backend(Runtime(), Credentials())).facts.backend == "docker"


@pytest.mark.usefixtures("docker_backend", "bubblewrap_backend")
def test_auto_takes_bubblewrap_when_the_default_image_cannot_be_had(open_sandbox, serve_http, monkeypatch):
    image = f"127.0.0.1:{serve_http(lambda request: (404, {}, b''))}/absent:1"
    monkeypatch.delenv("READINESS_AUDIT_IMAGE")
    monkeypatch.setitem(OFFICIAL_IMAGES, "python", image)
    assert open_sandbox(choose_backend(Runtime(), Credentials())).facts.backend == "bubblewrap"
    for runtime, named in ((Runtime(), image), (Runtime(sandbox_backend="docker"), None)):
        with pytest.raises(SandboxError, match="could not pull"):
            open_sandbox(choose_backend(runtime, Credentials()), image=named)


def test_without_an_engine_auto_takes_bubblewrap_and_docker_does_not(bubblewrap_backend, monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    assert type(choose_backend(Runtime(), Credentials())) is type(bubblewrap_backend)
    with pytest.raises(SandboxError, match="Start Docker"):
        choose_backend(Runtime(sandbox_backend="docker"), Credentials())
    assert [(found.backend, found.usable) for found in diagnose()] == [("docker", False), ("bubblewrap", True)]
    assert clear_leftovers() == []


def test_with_no_sandbox_at_all_the_error_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    monkeypatch.setenv("PATH", os.fspath(tmp_path))
    with pytest.raises(SandboxError, match="apt-get install bubblewrap"):
        choose_backend(Runtime(), Credentials())
