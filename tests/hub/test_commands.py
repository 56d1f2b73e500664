import os
import subprocess
import sys

from tests.hub.runs import DATASET, run_ids, write_run


def command(*arguments, **env):
    line = [sys.executable, "-m", "auditor", *map(str, arguments)]
    return subprocess.run(line, env=os.environ | env, capture_output=True, text=True, timeout=60)


def test_publish_says_what_it_added_and_where(tmp_path, hub_server, dataset):
    folder = write_run(tmp_path / "one", docs_url="quickstart.md")
    result = command("publish", folder, "--dataset", DATASET, "--public", HF_TOKEN=hub_server.token)
    assert (result.returncode, result.stderr, run_ids(dataset)) == (0, "", ["one"])
    assert result.stdout.startswith("Passed: 1 step worked, 0 failed, 0 not tested. Ready: 100/100.\n  Acme: http")
    assert result.stdout.endswith(f"Added 1 run to {hub_server.url}/datasets/{DATASET}\n")


def test_publish_exits_1_without_a_token_and_3_when_the_hub_refuses(tmp_path, dataset):
    arguments = ("publish", write_run(tmp_path / "one"), "--dataset", DATASET)
    missing, wrong = command(*arguments), command(*arguments, HF_TOKEN="expired-token")
    assert (missing.returncode, wrong.returncode) == (1, 3)
    assert "set HF_TOKEN" in missing.stderr
    assert wrong.stderr.startswith("Error: Could not open or create the dataset acme/results: the Hub answered 401")


def test_a_dry_run_needs_no_token_and_asks_nothing(hub_server):
    result = command("deploy", "--dry-run", RESULTS_PUBLISH_TOKEN="narrow-token")
    assert (result.returncode, hub_server.requests) == (0, [])
    assert "  app.py\n" in result.stdout
    assert "Would set the secret RESULTS_PUBLISH_TOKEN\n" in result.stdout
    assert "narrow-token" not in result.stdout + result.stderr


def test_the_deploying_token_never_becomes_the_spaces_secret(hub_server):
    result = command("deploy", "--space", "acme/audit", HF_TOKEN=hub_server.token)
    assert (result.returncode, hub_server.repo("space", "acme/audit").secrets) == (0, {})
    assert "RESULTS_PUBLISH_TOKEN is not set" in result.stderr
    assert result.stdout.endswith("The Space is now: running\n")


def test_deploy_exits_3_with_the_hubs_reason_when_the_space_does_not_build(hub_server):
    hub_server.create("space", "acme/audit").runtimes = [{"stage": "BUILD_ERROR", "errorMessage": "No such package"}]
    result = command("deploy", "--space", "acme/audit", HF_TOKEN=hub_server.token)
    assert result.returncode == 3
    assert "No such package" in result.stderr
