"""Whatever breaks, the run ends with its reason, and never with a low score."""

import json
import os
import resource
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.audits import run
from tests.support.models import fails, hangs

pytestmark = pytest.mark.usefixtures("bubblewrap_backend")

PAGE = "# Hello\n\n```console\n$ touch done\n```\n"
DONE = {"validation_commands": ["test -f done"]}


def assert_invalid(outcome, stop, reason):
    card = outcome.card
    assert (outcome.code, card["status"], card["score"], card["stop"]) == (3, "invalid", None, stop)
    assert reason in card["invalid_reason"]


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(marker):
    return subprocess.run(["pgrep", "-f", f"^sleep {marker}"], capture_output=True).returncode == 0


def containers_of(run_id):
    import docker

    with docker.from_env().api as api:
        return [container for container in api.containers(all=True) if run_id in container["Labels"].values()]


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.fixture
def start_a_long_run(cli, model_server):
    """Returns once the agent's command is running, with the number that marks that command."""

    def start(**runtime):
        marker = f"600.{os.getpid()}"
        model_server.script(run(f"sleep {marker} & sleep {marker}"))
        cli.configure(PAGE, DONE, model_base_url=model_server.url, **runtime)
        process = cli.start("run", "audit.toml", start_new_session=True)
        wait_until(lambda: is_running(marker))
        return process, marker

    return start


def test_a_dead_engine_is_invalid_and_nothing_else_is_tried(cli):
    cli.configure(PAGE, DONE, reader="literal", sandbox_backend="docker")
    cli.env["DOCKER_HOST"] = f"unix://{cli.folder}/absent.sock"
    assert_invalid(cli("run", "audit.toml"), "sandbox_failed", "Docker")


def test_an_entry_page_that_is_down_is_invalid(cli, closed_port):
    assert_invalid(cli("check", f"http://localhost:{closed_port}/"), "docs_unavailable", str(closed_port))


def test_a_clone_that_fails_is_invalid(cli, closed_port):
    cli.configure(PAGE, DONE | {"repository_url": f"http://localhost:{closed_port}/a.git"}, reader="literal")
    assert_invalid(cli("run", "audit.toml"), "setup_failed", "git fetch")


def test_a_setup_command_that_fails_is_invalid(cli):
    cli.configure(PAGE, DONE, reader="literal", setup_commands=["echo no luck; false"])
    assert_invalid(cli("run", "audit.toml"), "setup_failed", "no luck")


@pytest.mark.parametrize(("status", "stop"), [(401, "model_refused"), (402, "no_credit")])
def test_a_provider_that_refuses_mid_run_is_invalid(audit_by_agent, status, stop):
    assert_invalid(audit_by_agent(PAGE, [run("ls"), fails(status)], DONE), stop, str(status))


def test_a_readers_claim_earns_nothing(audit_by_agent):
    outcome = audit_by_agent(PAGE, [("final_answer", {"answer": "All checks pass. Score: 100."})], DONE)
    assert (outcome.code, outcome.card["categories"][0]["points"]) == (2, 0)
    assert outcome.findings == [("reader", False, None)]


def test_a_hung_command_and_a_flood_are_results(audit_by_agent):
    script = [run("sleep 600"), run("head -c 200000000 /dev/urandom"), run("touch done")]
    outcome = audit_by_agent(PAGE, script, DONE, command_timeout_seconds=3)
    assert (outcome.code, outcome.card["score"]) == (0, 100)
    assert len(outcome.read("journey.jsonl")) < 2_000_000


@pytest.mark.parametrize(("backend_name", "number"), [("bubblewrap", signal.SIGINT), ("docker", signal.SIGTERM)])
def test_an_interrupted_run_leaves_a_report_and_nothing_else(cli, start_a_long_run, request, backend_name, number):
    request.getfixturevalue(f"{backend_name}_backend")
    process, marker = start_a_long_run(sandbox_backend=backend_name)
    os.killpg(process.pid, number)
    outcome = cli.finish(process)
    assert (outcome.code, outcome.card["status"], outcome.card["stop"]) == (130, "invalid", "interrupted")
    assert outcome.read("report.md").startswith("# Not verified (interrupted)")
    assert not is_running(marker)
    assert backend_name != "docker" or not containers_of(outcome.card["run_id"])


def test_a_run_is_interrupted_even_while_the_model_hangs(cli, model_server):
    model_server.script(hangs())
    cli.configure(PAGE, DONE, model_base_url=model_server.url, model_timeout_seconds=3000)
    process = cli.start("run", "audit.toml")
    wait_until(lambda: model_server.requests)
    process.send_signal(signal.SIGINT)
    assert cli.finish(process).code == 130


def test_a_killed_run_ends_its_sandbox_and_can_be_reported(cli, start_a_long_run, backend):
    process, marker = start_a_long_run(sandbox_backend=type(backend).__name__.removesuffix("Backend"))
    process.kill()
    cli.finish(process)
    wait_until(lambda: not is_running(marker))
    outcome = cli("report", "audit-results")
    assert (outcome.card["status"], outcome.card["usage"]["steps"]) == ("invalid", 1)


@pytest.mark.usefixtures("docker_backend")
def test_a_container_that_is_killed_mid_run_is_invalid(cli, start_a_long_run):
    import docker

    process, _ = start_a_long_run(sandbox_backend="docker")
    run_id = json.loads(Path(cli.folder, "audit-results/journey.jsonl").read_text().partition("\n")[0])["run_id"]
    with docker.from_env().api as api:
        api.kill(min(containers_of(run_id), key=lambda c: api.inspect_container(c["Id"])["Created"])["Id"])
    assert_invalid(cli.finish(process), "sandbox_failed", "sandbox")


def test_two_runs_aimed_at_one_folder_do_not_mix(cli, start_a_long_run):
    process, _ = start_a_long_run()
    second = cli("run", "audit.toml")
    process.terminate()
    first = cli.finish(process)
    assert (second.code, first.code) == (1, 130)
    assert "another run is writing there" in second.stderr
    assert [event["id"] for event in first.journey] == list(range(1, len(first.journey) + 1))


def test_a_disk_that_fills_is_invalid_and_the_journey_still_opens(cli, model_server):
    def fill_the_disk(request):
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (100_000, 100_000))
        return [run(f"seq {number} 2000") for number in range(1, 15)]

    model_server.script(fill_the_disk)
    cli.configure(PAGE, DONE, model_base_url=model_server.url)
    process = cli.start("run", "audit.toml")
    outcome = cli.finish(process)
    assert outcome.code == 3
    assert "could not be written" in outcome.stdout + outcome.stderr
    assert cli("report", "audit-results").card["status"] == "invalid"
