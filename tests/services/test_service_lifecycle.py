"""Real Redis and PostgreSQL, inside bubblewrap and in containers beside a Docker sandbox."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import uuid
from pathlib import Path

import docker
import pytest

import auditor
from auditor.config import Runtime
from auditor.credentials import Credentials
from auditor.errors import ServiceError, UsageError
from auditor.sandbox import choose_backend, clear_leftovers, service_runner
from tests.sandbox.test_lifecycle import containers, eventually

pytestmark = pytest.mark.usefixtures("service_programs")

CONTROLLER = """
import os, sys
from auditor.config.service_spec import ServiceSpec
from auditor.sandbox.contract import SandboxSpec
from {module} import {name} as Backend
{before}
sandbox = Backend().open(SandboxSpec(run_id=sys.argv[1]))
print(*(sandbox.start_service(ServiceSpec(name=name)).version for name in sys.argv[2:]), flush=True)
sys.stdin.read()
sandbox.close()
"""
LOG_IN = """
import socket, struct, sys
body = f"user\\0{sys.argv[1]}\\0database\\0{sys.argv[2]}\\0\\0".encode()
line = socket.create_connection(("localhost", int(sys.argv[3])))
line.sendall(struct.pack("!IHH", len(body) + 8, 3, 0) + body)
print(line.recv(9999))
"""


def service(text):
    return Runtime(services=[text]).services[0]


def ask_redis(sandbox, command):
    script = f"exec 3<>/dev/tcp/127.0.0.1/6379 && echo {command} >&3 && head -n 1 <&3"
    return sandbox.run(script, timeout=30).stdout.head.strip()


def log_in(sandbox, user, database, port):
    return sandbox.run(f"python - {user} {database} {port}", stdin=LOG_IN.encode(), timeout=30).stdout.head


def test_redis_is_each_sandboxs_own_and_is_empty_again_after_a_restore(backend, open_sandbox):
    sandbox, other = open_sandbox(backend), open_sandbox(backend)
    assert sandbox.start_service(service("redis")).version
    other.start_service(service("redis"))
    assert not sandbox.has_processes()
    checkpoint = sandbox.checkpoint()
    assert [ask_redis(each, "INCR visits") for each in (sandbox, sandbox, other)] == [b":1", b":2", b":1"]
    assert ask_redis(sandbox, "SAVE") == b"+OK"
    assert sandbox.checkpoint() is None  # It would stand for a state with data, and bring back none.
    assert sandbox.restore(checkpoint)
    assert sandbox.checkpoint() is not None
    assert ask_redis(sandbox, "INCR visits") == b":1"


def test_postgres_asks_for_a_password_only_if_it_is_given_one(backend, open_sandbox):
    sandbox = open_sandbox(backend)
    assert sandbox.start_service(service("postgres,env=POSTGRES_DB=my-shop")).version
    sandbox.start_service(service("postgres,port=5544,env=POSTGRES_USER=ada,env=POSTGRES_PASSWORD=lovelace"))
    assert not sandbox.has_processes()
    assert sandbox.checkpoint() is not None
    assert b"server_version" in log_in(sandbox, "postgres", "my-shop", 5432)
    assert b"SCRAM-SHA-256" in log_in(sandbox, "ada", "ada", 5544)


def test_a_command_runs_inside_and_starts_again_after_a_restore(bubblewrap_backend, open_sandbox):
    sandbox = open_sandbox(bubblewrap_backend)
    sandbox.write("mock/answer", b"42")
    sandbox.start_service(service("command=python -m http.server -d $FOLDER 4010,port=4010,env=FOLDER=mock"))
    checkpoint = sandbox.checkpoint()
    sandbox.run("sleep 600 &", timeout=30)
    assert sandbox.has_processes()
    assert sandbox.restore(checkpoint)
    assert not sandbox.has_processes()
    assert sandbox.run("curl -s localhost:4010/answer", timeout=30).stdout.head == b"42"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("command=python absent.py,port=4010", "it ended, and printed this: .*absent.py"),
        ("command=true,port=4010", "stay in the foreground"),
        ("command=echo slow; sleep 600,port=4010", "did not answer there in 1 s, and printed this: slow"),
        ("command=sleep 600,port=29128", "another program listens"),
        ("redis,args=--no-such-option 1", "(?s)it ended.*no-such-option"),
        ("image=mongo,port=27017", "an image needs Docker"),
    ],
)
def test_a_service_that_cannot_start_says_why(bubblewrap_backend, open_sandbox, monkeypatch, text, words):
    if "slow" in text:
        monkeypatch.setattr(service_runner, "SECONDS_TO_START", 1)
    with pytest.raises(ServiceError, match=words):
        open_sandbox(bubblewrap_backend).start_service(service(text))


def test_a_container_that_cannot_start_says_why(docker_backend, open_sandbox, serve_http):
    sandbox, absent = open_sandbox(docker_backend), f"127.0.0.1:{serve_http(lambda request: (404, {}, b''))}/absent:1"
    with pytest.raises(ServiceError, match=f"could not pull {absent}"):
        sandbox.start_service(service(f"image={absent},port=7000"))
    with pytest.raises(ServiceError, match=r"(?s)it ended.*no-such-option"):
        sandbox.start_service(service("redis,args=--no-such-option 1"))


def test_any_image_runs_with_no_more_rights_than_the_sandbox_and_ends_with_it(docker_backend, open_sandbox):
    run_id, image = uuid.uuid4().hex, os.environ["READINESS_AUDIT_REDIS_IMAGE"]
    sandbox = open_sandbox(docker_backend, run_id=run_id, env={"ACME_KEY": "private"})
    with docker.from_env().api as engine:
        (own,) = containers(engine, run_id)
        assert sandbox.start_service(service(f"image={image},port=6379,env=A=b")).image == image
        (beside,) = set(containers(engine, run_id)) - {own}
        about = engine.inspect_container(beside)
        settings = about["HostConfig"]
        assert (settings["NetworkMode"], settings["CapDrop"]) == (f"container:{own}", ["ALL"])
        assert all(settings[limit] for limit in ("Memory", "PidsLimit", "ReadonlyRootfs", "SecurityOpt"))
        assert (about["Config"]["User"], about["Config"]["Env"], about["Mounts"]) == ("1:1", ["A=b"], [])
        assert ask_redis(sandbox, "SAVE") == b"+OK"
        sandbox.close()
        assert not containers(engine, run_id)


@pytest.mark.parametrize("is_paused", [False, True])
def test_containers_are_gone_after_their_controller_is_killed(docker_backend, is_paused):
    run_id = uuid.uuid4().hex
    program = CONTROLLER.format(module="auditor.sandbox.docker", name="DockerBackend", before="")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with docker.from_env().api as engine:
        with subprocess.Popen([sys.executable, "-c", program, run_id, "redis"], **pipes) as controller:
            assert controller.stdout.readline().strip()
            _, sandbox = containers(engine, run_id)
            if is_paused:  # So that it cannot end by itself.
                engine.pause(sandbox)
            controller.kill()
        if is_paused:
            clear_leftovers()
        assert eventually(lambda: not containers(engine, run_id))


def test_both_run_under_bubblewrap_for_an_ordinary_user(bubblewrap_backend):
    python = Path("/usr/bin/python{}.{}".format(*sys.version_info))
    if os.geteuid() != 0 or not python.exists():
        pytest.skip("it takes root to change user, and a system Python of our own version to run our libraries")
    before = "os.setgroups([]), os.setgid(65534), os.setuid(65534)"
    program = CONTROLLER.format(module="auditor.sandbox.bubblewrap", name="BubblewrapBackend", before=before)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o755)
        shutil.copytree(Path(auditor.__file__).parent, Path(folder, "auditor"))
        env = {"PATH": "/usr/bin:/bin", "PYTHONPATH": sysconfig.get_path("purelib")}
        command = [python, "-c", program, "test", "redis", "postgres"]
        assert len(subprocess.check_output(command, cwd=folder, env=env, input=b"").split()) == 2


@pytest.mark.parametrize(
    ("text", "network", "words"),
    [
        ("image=mongo,port=27017", "packages", "no containers"),
        ("redis", "packages", "default image has no redis-server"),
        ("command=python mock.py,port=4010", "none", "localhost"),
    ],
)
def test_hf_refuses_what_it_cannot_offer_before_any_job(monkeypatch, text, network, words):
    monkeypatch.delenv("READINESS_AUDIT_IMAGE")
    with pytest.raises(UsageError, match=words):
        choose_backend(Runtime(sandbox_backend="hf", services=[text], network=network), Credentials())


def test_hf_runs_a_command_and_says_what_its_image_lacks(hf_backend, open_sandbox):
    sandbox = open_sandbox(hf_backend, network="public")
    sandbox.start_service(service("command=python -m http.server -b 127.0.0.1 4010,port=4010"))
    assert sandbox.run("curl -sf localhost:4010", timeout=30).exit_code == 0
    with pytest.raises(ServiceError, match="image has no `redis-server`"):
        sandbox.start_service(service("redis"))
