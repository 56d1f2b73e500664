"""`doctor --live`, with the real clients and a loopback stand-in for each service."""

import pytest
from typer.testing import CliRunner

from auditor.cli import build_app
from tests.support.hub import refusal
from tests.support.models import PROBE_CALL, completion, fails, says


@pytest.fixture
def doctor(hf_sandbox_server, hf_router, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", hf_sandbox_server.token)

    def run():
        result = CliRunner().invoke(build_app(), ["doctor", "--live"], standalone_mode=False, catch_exceptions=False)
        assert hf_sandbox_server.token not in result.output
        assert (hf_sandbox_server.live, hf_sandbox_server.hub.repos, hf_router.strays) == ([], {}, [])
        return result.return_value, *result.output.split("```text")

    return run


def test_each_service_is_tried_after_a_notice_and_nothing_is_left_behind(doctor, hf_router, hf_sandbox_server):
    hf_router.probe_script(completion(PROBE_CALL, reasoning="Write it."), says("Done."), says("Done."))
    code, said, report = doctor()
    assert code == 0, report
    assert said.index("a cent or two") < said.index("Inference Providers: works")
    facts = ["reasoning came as reasoning", 'tool_choice="auto"', "not allowed is refused", "stale parent is refused"]
    assert [fact for fact in facts if fact not in report] == []
    [created] = [request.json for request in hf_sandbox_server.hub.requests if request.path == "/api/repos/create"]
    assert (created["visibility"], len(hf_sandbox_server.jobs)) == ("private", 1)


def test_each_failure_is_reported_and_does_not_stop_the_rest(doctor, hf_router, hf_sandbox_server):
    hub = hf_sandbox_server.hub
    hf_router.probe_script(fails(401, f"{hf_sandbox_server.token} is not valid"))
    hub.fail("/commit/", refusal(403, "No write access"))
    # Whatever listens at the Hub's address inside the machine is reached, as if the policy were not applied.
    serve = f"python3 -m http.server {hub.server_port} --bind 127.0.0.1"
    hf_sandbox_server.on_boot = lambda job: job.machine.container.exec_run(serve, detach=True)
    code, _, report = doctor()
    assert (code, report.count("FAILED")) == (3, 3)
    assert [why for why in ("HTTP 401", "policy does not hold", "No write access") if why not in report] == []


def test_without_a_token_nothing_is_tried(cli):
    refused = cli("doctor", "--live")
    assert (refused.code, refused.stdout, "needs HF_TOKEN" in refused.stderr) == (1, "", True)
