"""Whole runs of pages that need a service."""

import tomllib

import pytest

from auditor.replay import replayer
from auditor.verdict import judge
from tests.support.audits import run, write
from tests.support.replays import fence, line_of, saved

pytestmark = pytest.mark.usefixtures("service_programs")

COUNTER = """\
import socket
line = socket.create_connection(("localhost", 6379))
line.sendall(b"INCR visits\\r\\n")
print(line.recv(99).decode().strip(":\\r\\n"))"""
COUNTING = saved("count.py", COUNTER) + fence("$ python count.py\n1", "console")
OFFLINE = ("--network", "none", "--sandbox", "bubblewrap")


def sql(statement, login=""):
    return fence(f"psql {login} -v ON_ERROR_STOP=1 -c '{statement}'", "sh")


def outcomes(card):
    return [(step.outcome, step.reason) for step in card.steps if step.kind != "file"]


def test_a_second_try_has_the_data_of_its_own_steps_and_no_other(follow, monkeypatch):
    monkeypatch.setattr(replayer, "_SECONDS_WORTH_SAVING", 0)  # A checkpoint is asked for before each use.
    monkeypatch.setattr(replayer, "_REPEATS", 1)
    page = COUNTING + fence("$ python count.py\n250", "console")
    events = follow(page, services=["redis"])
    card = judge(events)
    assert [(each.line, each.error, each.fails) for each in card.findings] == [(line_of("250", page), "2", True)]
    assert [each.type for each in events if each.type in ("sandbox_opened", "sandbox_restored")][:2] == [
        "sandbox_opened",
        "sandbox_restored",
    ]
    seconds = [each.attempt for each in events if each.type == "step_tried" and each.sandbox == "confirm"]
    assert [each.failure.error for each in seconds if each.failure] == ["2"]


def test_pages_of_a_site_that_share_a_sandbox_do_not_share_its_data(cli, bubblewrap_backend):
    for name in ("one", "two"):
        cli.write(f"docs/{name}.md", COUNTING)
    outcome = cli("check", "docs", "--service", "redis", "--workers", "1", *OFFLINE)
    journeys = [file.read_text() for file in outcome.folder.rglob("journey.jsonl")]
    assert outcome.code == 0
    assert sum('"prepared_for":"' in text.replace('"prepared_for":""', "") for text in journeys) == 1
    assert [text.count('"service_started"') for text in journeys] == [1, 1]


def test_a_pages_postgres_needs_no_option_and_holds_to_its_password(follow):
    start = "docker run -d -p 5544:5432 -e POSTGRES_USER=ada -e POSTGRES_PASSWORD=lovelace -e POSTGRES_DB=shop postgres"
    logins = (f"'host=localhost port=5544 user=ada dbname=shop password={each}'" for each in ("lovelace", "other"))
    card = judge(follow(fence(start, "sh") + "".join(sql("CREATE TABLE items ()", login) for login in logins)))
    assert outcomes(card) == [("not_applicable", "service"), ("passed", None), ("blocked", "environment")]
    assert "login does not suit" in card.steps[-1].explanation
    assert card.provenance.services == ("postgres on port 5544",)


def test_what_a_service_lacks_is_no_fault_of_the_page(follow):
    needs = {
        sql("SELECT 1", "-d shop"): "--service postgres,env=POSTGRES_DB=shop`",
        sql("SELECT * FROM items"): "make it with `--setup`",
        sql("CREATE EXTENSION absent"): "--service postgres,image=NAME`",
        sql("SELECT 2", "-p 5433"): "--service postgres,port=5433`",
        fence("redis-cli -e NEWER.COMMAND", "sh"): "--service redis,image=NAME`",
        fence("redis-server --port 6379", "sh"): "taken by the service redis",
        fence("redis-cli shutdown nosave && redis-cli ping", "sh"): "could not use the service redis",
    }
    card = judge(follow(sql("SELECT 1") + fence("redis-server", "sh") + "".join(needs), services=["postgres", "redis"]))
    assert outcomes(card) == [("passed", None), ("not_applicable", "service"), *[("blocked", "environment")] * 7]
    assert [
        words for words, step in zip(needs.values(), card.steps[2:], strict=True) if words not in step.explanation
    ] == []


@pytest.mark.parametrize(
    ("command", "option"),
    [
        ("redis-cli ping", "`--service redis`"),
        ("redis-cli -p 6380 ping", "`--service redis,port=6380`"),
        ("psql -h localhost -c 'SELECT 1'", "`--service postgres`"),
        ("psql -c 'SELECT 1'", "`--service postgres`"),
        ("""node -e 'require("net").connect(27017, "127.0.0.1")'""", "`--service image=NAME,port=27017`"),
    ],
)
def test_a_missing_service_is_not_verified_with_the_option_that_supplies_it(follow, command, option):
    card = judge(follow(fence(command, "sh")))
    assert (card.verdict, card.exit_code()) == ("not_verified", 3)
    assert option in card.verdict_reason


def test_a_pages_service_that_does_not_start_blocks_its_steps(follow):
    card = judge(follow(fence("docker run -p 6379:6379 redis --no-such-option\nredis-cli ping", "sh")))
    assert (card.verdict, outcomes(card)) == ("not_verified", [("blocked", "environment")] * 2)
    assert "no-such-option" in card.verdict_reason


def test_an_audits_service_that_does_not_start_ends_the_run_with_no_finding(follow):
    card = judge(follow(COUNTING, services=["api,command=python mock.py,port=4010"]))
    assert (card.stop, card.findings, card.exit_code()) == ("setup_failed", (), 3)
    assert "the service api on port 4010 could not start" in card.verdict_reason


def test_a_mock_from_the_template_stands_in_for_the_pages_container_and_is_reported(cli, bubblewrap_backend):
    cli.write("mock/status", "fine")
    cli.write("page.md", fence("docker run -p 4010:80 acme/api", "sh") + fence("$ curl -s localhost:4010/status\nfine"))
    service = "api,command=python -m http.server 4010,port=4010"
    outcome = cli("check", "page.md", "--template", "mock", "--service", service, *OFFLINE)
    assert (outcome.code, [step["outcome"] for step in outcome.card["steps"]]) == (0, ["not_applicable", "passed"])
    assert all(
        "api on port 4010" in text for text in (outcome.stdout, *map(outcome.read, ["report.html", "report.md"]))
    )


def test_init_writes_the_services_and_the_agent_is_told_of_them(cli, audit_by_agent, model_server):
    cli.write("page.md", saved("ping.py", COUNTER.replace("INCR visits", "PING")) + fence("$ python ping.py\n+PONG"))
    cli("init", "page.md", "--service", "redis", "--output", "drafted.toml", *OFFLINE)
    services = tomllib.loads((cli.folder / "drafted.toml").read_text())["runtime"]["services"]
    assert services == ["redis"]
    target = {"validation_commands": ["test $(redis-cli get visits) = 1"]}
    script = [write("count.py", COUNTER), run("python count.py")]
    assert audit_by_agent(COUNTING, script, target, services=services, network="none").code == 0
    assert "on port 6379" in str(model_server.requests[0])
