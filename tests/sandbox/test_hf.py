"""What is particular to Hugging Face Sandboxes: the token, the network policy and the bill."""

import json
import shutil
import time

import pytest
from pip._internal.models.index import PyPI

from auditor.config import Runtime
from auditor.credentials import Credentials
from auditor.errors import FileError, NoCreditError, SandboxError, UsageError
from auditor.sandbox import choose_backend
from auditor.sandbox.contract import SandboxSpec
from auditor.sandbox.hf import hub_jobs
from auditor.sandbox.hf.backend import HfBackend
from auditor.sandbox.hf.job_prices import cost_usd, estimate_usd
from auditor.sandbox.terminal import Terminal
from tests.support.hub import Reply, landing, refusal

SPEC = SandboxSpec(run_id="test")
A_MINUTE_USD = pytest.approx(0.02 / 60, abs=1e-6)


@pytest.fixture
def service(hf_sandbox_server):
    return hf_sandbox_server


@pytest.fixture
def hf(service):
    return HfBackend(Runtime(), Credentials(hub_token=service.token))


def said(sandbox, command):
    result = sandbox.run(command, timeout=30)
    return (result.stdout.head + result.stderr.head).decode(errors="replace")


def test_a_job_is_the_visitors_own_and_its_record_holds_no_secret(service, open_sandbox, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", service.token)
    service.hub.accounts["hf_oauth_visitor"] = "visitor"
    runtime = Runtime(sandbox_backend="hf", hf_sandbox_flavor="cpu-upgrade", command_timeout_seconds=900)
    backend = choose_backend(runtime, Credentials(hub_token="hf_oauth_visitor", hub_namespace="visitor"))
    sandbox = open_sandbox(backend, network="public", env={"ACME_KEY": "a-key-of-the-audit"})
    assert said(sandbox, "echo $ACME_KEY") == "a-key-of-the-audit\n"
    assert (sandbox.facts.backend, sandbox.facts.logs_hosts, backend.max_sandboxes) == ("hf", False, 4)
    assert sandbox.close() == pytest.approx(0.0005 + 0.01 / 60, abs=1e-6)

    [job] = service.jobs
    assert (job.stage, job.network, job.spec["flavor"]) == ("CANCELED", None, "cpu-upgrade")
    assert job.spec["labels"]["hf-sandbox-mode"] == "dedicated"
    assert int(job.spec["environment"]["SBX_IDLE_TIMEOUT"]) > 900
    assert not any(secret in json.dumps(job.spec) for secret in ("hf_oauth_visitor", "a-key-of-the-audit"))
    assert {request.token for request in service.hub.requests} == {"hf_oauth_visitor"}
    assert not any("/jobs/me" in request.path for request in service.hub.requests)


def test_without_a_token_the_machines_own_is_not_used(hub_server, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", hub_server.token)
    with pytest.raises(UsageError, match="needs HF_TOKEN"):
        choose_backend(Runtime(sandbox_backend="hf"), Credentials())
    assert hub_server.requests == []


@pytest.mark.parametrize("user", ["65534", "0"], ids=["nobody", "where-only-the-servers-user-can-connect"])
def test_commands_install_packages_but_cannot_reach_the_token(service, hf, open_sandbox, user):
    if user == "0":
        service.on_boot = lambda job: job.machine.refuse_connections_of_other_users()
    sandbox = open_sandbox(hf, network="packages", allowed_hosts=("api.example.test",))
    [job] = service.jobs
    assert {PyPI.netloc, PyPI.file_storage_domain, "api.example.test", "127.0.0.1"} < set(job.network["allow"])
    assert said(sandbox, "id -ru; id -u; grep CapPrm /proc/self/status") == f"{user}\n{user}\nCapPrm:\t{0:016}\n"

    token = job.spec["secrets"]["SBX_TOKEN"]
    assert token.encode() in job.machine.container.exec_run("cat /proc/1/environ").output
    assert token not in said(sandbox, "env; cat /proc/*/environ /proc/*/cmdline")
    assert said(sandbox, "ls /.readiness-audit; : </proc/1/environ; : </proc/1/mem").count("Permission denied") == 3
    said(sandbox, "ln -s /proc/1/environ token")
    with pytest.raises(FileError, match="Outside"):
        sandbox.read("token")
    assert sum(request.path.endswith("/exec") for request in service.hub.requests) == 1

    checkpoint = sandbox.checkpoint()
    said(sandbox, "rm token; python3 -c 'import json'")
    assert sandbox.restore(checkpoint)
    assert said(sandbox, "readlink token; touch /etc/changed 2>/dev/null") == "/proc/1/environ\n"
    assert sandbox.restore(checkpoint) == (user != "0")

    terminal = Terminal(sandbox)
    terminal.run("pkill -9 -f readiness-audit", timeout=30)
    for command in ("pip install cowsay", "cowsay -t hi", "npm install -g ms"):
        assert (result := terminal.run(command, timeout=120)).exit_code == 0, result


def test_the_image_is_asked_for_the_registry_of_a_client_that_this_machine_lacks(service, hf, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert not shutil.which("npm")
    service.on_boot = lambda job: setattr(service, "has_credit", False)  # What is asked for next is all that matters.
    for _ in range(2):
        with pytest.raises(NoCreditError):
            hf.open(SandboxSpec(run_id="test", language="node", network="packages"))
        assert "npm" in service.hub.requests[-1].json["environment"]["SBX_NETWORK"]
    assert [(scout.network, scout.stage) for scout in service.jobs] == [("none", "CANCELED")]
    assert [unused.close() for unused in hf.settle("test")] == [A_MINUTE_USD, 0, 0]


def test_a_private_mirror_is_left_out_of_the_allowlist(service, hf, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for variable in ("PIP_INDEX_URL", "NPM_CONFIG_REGISTRY"):
        monkeypatch.setenv(variable, "https://mirror.example.test/")
    service.has_credit = False
    with pytest.raises(NoCreditError):
        hf.open(SandboxSpec(run_id="test", network="packages"))
    allowed = service.hub.requests[0].json["environment"]["SBX_NETWORK"]
    assert "npm" in allowed
    assert "mirror" not in allowed


def test_a_pattern_of_hosts_is_refused_before_anything_is_billed(service, hf):
    with pytest.raises(UsageError, match=r"\*\.example\.test; name each host"):
        hf.open(SandboxSpec(run_id="test", network="packages", allowed_hosts=("*.example.test",)))
    assert service.jobs == []


def test_a_refused_token_is_explained_and_not_repeated(service, hf):
    service.hub.fail("/api/jobs/", refusal(403, f"{service.token} lacks a scope"))
    with pytest.raises(SandboxError, match=r"403.*may start Jobs") as raised:
        hf.open(SPEC)
    assert service.token not in str(raised.value)


def test_an_image_without_python_says_what_it_needs(service, hf):
    service.hub.fail("/exec", refusal(400, "No such file or directory"))
    with pytest.raises(SandboxError, match="needs both bash and python3"):
        hf.open(SPEC)
    assert service.live == []


def test_a_job_that_starts_although_the_hub_reports_a_failure_is_cancelled(service, hf):
    service.start_seconds = 60
    service.hub.fail("/api/jobs/", landing(502))
    with pytest.raises(SandboxError, match="502"):
        hf.open(SPEC)
    assert [job.stage for job in service.jobs] == ["CANCELED"]


def test_lost_requests_and_cancellations_without_effect_are_made_again(service, hf):
    sandbox = hf.open(SPEC)
    service.hub.fail("/files/write", landing(502))
    assert said(sandbox, "echo once >> log") + said(sandbox, "cat log") == "once\n"
    service.hub.fail("/cancel", 500, Reply())
    assert sandbox.close() == A_MINUTE_USD
    assert service.live == []


@pytest.mark.parametrize("fault", ["drops", "stalls"])
def test_a_run_goes_on_with_nothing_lost_or_repeated_when_its_stream_fails(service, open_sandbox, fault):
    sandbox = open_sandbox(HfBackend(Runtime(), Credentials(hub_token=service.token), silence_seconds=12))
    service.stream_fault = fault
    service.hub.fail("/files/stat", 502)
    assert said(sandbox, "echo once >> log; seq 30000 | tee numbers") == "".join(f"{n + 1}\n" for n in range(30000))
    sandbox.write("large", data := bytes(range(256)) * 12_000)
    assert (sandbox.read("large"), said(sandbox, "cat log")) == (data, "once\n")
    assert sum(request.path.endswith("/exec") for request in service.hub.requests) == 1
    container = service.jobs[0].machine.container
    assert container.exec_run("ls /.readiness-audit").output.count(b"out-") < 3
    container.kill()
    with pytest.raises(SandboxError, match="the sandbox ended"):
        said(sandbox, "true")


def test_a_cancellation_that_is_never_confirmed_names_the_job(service, hf, monkeypatch):
    sandbox = hf.open(SPEC)
    monkeypatch.setattr(hub_jobs, "CANCEL_SECONDS", 0.3)
    service.hub.fail("/cancel", *[Reply()] * 20)
    with pytest.raises(SandboxError, match=f"did not confirm the end of Job {service.jobs[0].id}"):
        sandbox.close()


def test_a_quiet_sandbox_stays_up_and_a_dead_one_is_an_error(service, open_sandbox):
    backend = HfBackend(Runtime(command_timeout_seconds=1), Credentials(hub_token=service.token), silence_seconds=1.5)
    sandbox = open_sandbox(backend)
    time.sleep(2.5)
    assert said(sandbox, "echo alive") == "alive\n"
    service.jobs[0].machine.container.kill()
    with pytest.raises(SandboxError, match="the sandbox ended"):
        said(sandbox, "echo alive")


def test_each_minute_begun_is_billed_and_the_estimate_counts_four_sandboxes():
    assert [cost_usd(seconds) for seconds in (0, 60, 61, 3600)] == [0.000333, 0.000333, 0.000667, 0.02]
    assert estimate_usd(3600) == 0.08
