"""`run PAGE`, `plan --agent` and `plan --from`: the agent follows a page that has no audit."""

import tomllib

import pytest

from tests.support.audits import run, write
from tests.support.replays import block, line_of, saved

pytestmark = pytest.mark.usefixtures("bubblewrap_backend")

OFFLINE = ("--network", "none", "--sandbox", "bubblewrap")
SET_UP = ("--setup", "echo 3 > size.txt", "--env", "UNIT=kg")
PROGRAM = """import os, statistics
size = int(open("size.txt").read()) + int(input("Extra? "))
open("out/unit", "w").write(os.environ["UNIT"])
print(statistics.average([size, 2]))"""
PAGE = "# Weigh\n\nCreate a folder named `out`.\n\n" + saved("weigh.py", PROGRAM) + block("sh", "python weigh.py")
FAULT = line_of("average", PAGE)
JOURNEY = [
    run("mkdir out"),
    write("weigh.py", PROGRAM),
    run("echo 1 | python weigh.py"),
    run("sed -i s/average/mean/ weigh.py; echo 1 | python weigh.py"),
]


@pytest.fixture
def with_model(cli, model_server):
    cli.write("page.md", PAGE)
    return ("--model-base-url", model_server.url, *OFFLINE)


def test_a_plan_from_the_agent_finds_the_fault_again_with_no_model(cli, model_server, with_model):
    model_server.script(JOURNEY)
    assert cli("plan", "page.md", "--agent", *SET_UP, *with_model).code == 0
    calls, text = len(model_server.received), (cli.folder / "plan.toml").read_text()
    plan = tomllib.loads(text)
    assert (plan["setup"], plan["env"], plan["network"]) == (["echo 3 > size.txt"], {"UNIT": "kg"}, "none")
    said = [{key: entry[key] for key in entry.keys() - {"containing", "section"}} for entry in plan["blocks"]]
    assert sorted(said, key=str) == [{"answers": ["1"]}, {"run": "mkdir out"}]
    assert [word for word in ("statistics", "mean", "sed ", model_server.url) if word in text] == []

    assert cli("plan", "page.md", "--from", "audit-results", "-o", "again.toml").code == 0
    assert (cli.folder / "again.toml").read_text() == text

    faulty = cli("check", "--plan", "plan.toml")
    assert (faulty.code, faulty.findings) == (4, [("docs", True, FAULT)])
    cli.write("page.md", PAGE.replace("average", "mean"))
    assert cli("check", "--plan", "plan.toml").code == 0
    assert len(model_server.received) == calls


def test_a_page_is_run_with_no_audit_and_its_patch_is_written(cli, model_server, with_model):
    model_server.script(JOURNEY)
    outcome = cli("run", "page.md", "--fix", *SET_UP, *with_model)
    assert (outcome.code, outcome.card["status"], outcome.findings) == (4, "complete", [("docs", True, FAULT)])
    assert "+print(statistics.mean([size, 2]))" in outcome.read("fix.patch")


@pytest.mark.parametrize(
    ("page", "code", "verdict"),
    [(PAGE, 3, "not_verified"), (block("python", "import statistics\nstatistics.average([1])"), 2, "fails")],
    ids=["a page that needs a reader", "a page that fails"],
)
def test_an_agent_that_only_says_done_gets_nothing_for_it(cli, with_model, page, code, verdict):
    cli.write("page.md", page)
    outcome = cli("run", "page.md", *SET_UP, *with_model)
    assert (outcome.code, outcome.card["verdict"], outcome.card["checks"][0]["passed"]) == (code, verdict, False)


def test_no_model_is_called_for_a_plan_without_the_option(cli, model_server, with_model):
    refused = cli("plan", "page.md", *with_model)
    assert (refused.code, refused.stderr) == (1, "Error: a model is only called with --agent\n")
    assert model_server.received == []
