"""Whole runs on Hugging Face Sandboxes. However one ends, no Job is left to bill."""

import signal
import subprocess
import sys
import time

import pytest

from auditor.config import Runtime
from auditor.credentials import Credentials
from auditor.sandbox import choose_backend
from tests.support.audits import FAULTY_LINE, FAULTY_PAGE, run, write

SLOW_PAGE = "# Start\n\n```bash\nsleep 600\n```\n"
CONTROLLER = """
import os, sys
from auditor.config import Runtime
from auditor.credentials import Credentials
from auditor.sandbox.hf.backend import HfBackend
from auditor.sandbox.contract import SandboxSpec

backend = HfBackend(
    Runtime(command_timeout_seconds=1), Credentials(hub_token=os.environ["HF_TOKEN"]), silence_seconds=int(sys.argv[1])
)
backend.open(SandboxSpec(run_id="test")).run("setsid sleep 600 &", timeout=30)
print("ready", flush=True)
input()
"""


@pytest.fixture
def service(hf_sandbox_server, cli):
    cli.env |= hf_sandbox_server.env
    return hf_sandbox_server


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def start_controller(cli, silence_seconds):
    command = [sys.executable, "-c", CONTROLLER, str(silence_seconds)]
    controller = subprocess.Popen(command, env=cli.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert controller.stdout.readline() == b"ready\n"
    return controller


def test_a_defect_is_proven_and_patched_within_four_sandboxes_and_their_cost_is_reported(service, audit_by_agent):
    program = FAULTY_PAGE.split("```python\n")[1].split("```")[0]
    script = [run("pip install humanize"), write("summary.py", program), run("python summary.py")]
    outcome = audit_by_agent(FAULTY_PAGE, script, options=["--fix"], sandbox_backend="hf")
    assert (outcome.code, outcome.findings) == (2, [("docs", True, FAULTY_LINE)])
    assert "naturalsize" in outcome.read("fix.patch")
    assert {job.stage for job in service.jobs} == {"CANCELED"}
    assert len(service.jobs) <= 4
    assert len(service.jobs) * 0.000333 <= round(outcome.card["usage"]["sandbox_usd"], 6) <= 4 * 0.001
    assert (outcome.card["provenance"]["backend"], outcome.card["provenance"]["hosts"]) == ("hf", None)
    assert service.token not in outcome.everything


def test_without_credit_the_run_is_invalid_and_no_token_is_spent(service, audit_by_agent, model_server):
    service.has_credit = False
    outcome = audit_by_agent(FAULTY_PAGE, [run("true")], sandbox_backend="hf")
    card = outcome.card
    assert (outcome.code, card["status"], card["usage"]["sandbox_usd"]) == (3, "invalid", 0)
    assert "/settings/billing" in card["invalid_reason"]
    assert model_server.requests == []


@pytest.mark.parametrize(
    ("moment", "number"), [("starting", signal.SIGINT), ("running", signal.SIGTERM)], ids=["starting", "running"]
)
def test_an_interruption_leaves_a_report_and_no_job(service, cli, moment, number):
    service.start_seconds = 600 if moment == "starting" else 0
    process = cli.start("check", cli.write("page.md", SLOW_PAGE), "--sandbox", "hf", "--network", "none")
    journey = cli.folder / "audit-results/journey.jsonl"
    until(lambda: service.jobs and (moment == "starting" or "command_started" in journey.read_text()))
    process.send_signal(number)
    outcome = cli.finish(process)
    assert (outcome.code, outcome.card["usage"]["sandbox_usd"]) == (130, 0 if moment == "starting" else 0.000333)
    assert [job.stage for job in service.jobs] == ["CANCELED"]


def test_an_interruption_does_not_wait_for_a_hub_that_hangs(service, cli):
    service.start_seconds = 600
    service.hub.fail("/cancel", lambda proceed: service.hub.closing.wait() and proceed())
    process = cli.start("check", cli.write("page.md", SLOW_PAGE), "--sandbox", "hf", "--network", "none")
    until(lambda: service.jobs)
    process.send_signal(signal.SIGINT)
    process.wait(15)  # Half of what an uninterrupted run would give the Hub.
    outcome = cli.finish(process)
    assert (outcome.code, outcome.card["usage"]["sandbox_usd"]) == (130, None)
    assert f"did not confirm the end of Job {service.jobs[0].id}" in outcome.read("journey.jsonl")


def test_a_killed_runs_job_ends_by_itself(service, cli):
    with start_controller(cli, silence_seconds=2) as controller:
        controller.kill()
    until(lambda: service.jobs[0].stage == "COMPLETED")


def test_leftovers_are_cleared_but_never_a_live_runs_nor_the_users_own_jobs(service, cli):
    from huggingface_hub import run_job

    with start_controller(cli, silence_seconds=120) as controller:
        [ours] = service.jobs
        service.start_seconds = 600
        labels = ours.spec["labels"]
        elsewhere = labels | {"readiness-audit-machine": "another"}
        for other in (elsewhere, {"team": "docs"}, elsewhere | {"readiness-audit-expires": "1"}):
            run_job(image="image", command=["true"], labels=other, token=service.token)
        choose_backend(Runtime(sandbox_backend="hf"), Credentials(hub_token=service.token))
        assert service.live == service.jobs[:3]
        controller.kill()
    assert f"Removed Job {ours.id}" in cli("doctor").stdout
    assert service.live == service.jobs[1:3]
