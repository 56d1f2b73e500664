"""`--secret NAME@host`. The API is on loopback, behind a company's proxy."""

import os

import pytest

from auditor.config import Runtime
from auditor.config.adhoc import audit_of_page
from auditor.credentials import BoundSecret, Credentials
from auditor.errors import UsageError
from tests.support.keyed_api import API_KEY
from tests.support.replays import fence

CALL = 'curl -fsS https://api.test/me -H "Authorization: Bearer YOUR_API_KEY"'


@pytest.fixture
def check(cli, keyed_api, proxy, bubblewrap_backend):
    proxy.use(keyed_api.server_port)
    cli.env = {name: value for name, value in cli.env.items() if not name.lower().endswith("_proxy")}
    cli.env |= {name: os.environ[name] for name in ("HTTPS_PROXY", "NO_PROXY")}
    cli.env |= {"ACME_API_KEY": API_KEY, "SSL_CERT_FILE": str(cli.write("ca.pem", keyed_api.certificate))}

    def check_page(page):
        cli.write("page.md", page)
        return cli("check", "page.md", "--secret", "ACME_API_KEY@api.test", "--sandbox", "bubblewrap")

    return check_page


def test_a_page_passes_with_a_key_that_it_never_holds(check, cli, keyed_api):
    # Reversed, the key would get past the redaction of results.
    backwards = fence('import os\nprint(os.environ["ACME_API_KEY"][::-1])', "python")
    outcome = check(fence(CALL, "sh") + backwards)
    assert (outcome.code, {step["outcome"] for step in outcome.card["steps"]}) == (0, {"passed"})
    assert [request.headers["Authorization"] for request in keyed_api.requests] == [f"Bearer {API_KEY}"]
    assert "hello Bearer ak_live_placeholder" in outcome.everything and "redlohecalp" in outcome.everything
    assert API_KEY not in outcome.everything and API_KEY[::-1] not in outcome.everything
    assert cli("report", "audit-results").code == 0


@pytest.mark.parametrize(
    ("block", "code", "words"),
    [
        (fence(f"{CALL} -H 'Upgrade: websocket'", "sh"), 3, "WebSockets and HTTP/2 are not carried"),
        (
            fence(
                'import os\nif os.environ["ACME_API_KEY"][-1] != "1":\n    raise ValueError("Bad API key")', "python"
            ),
            3,
            "real value",
        ),
        (fence("import json\njson.dump_key({})", "python"), 2, "dump_key"),
        (
            fence(
                "import sqlite3\nsqlite3.connect('').execute('create table t (a primary key, b primary key)')", "python"
            ),
            2,
            "more than one primary key",
        ),
    ],
    ids=["websocket", "checksum", "wrong name", "another kind of key"],
)
def test_what_needs_the_real_key_is_not_held_against_the_page_but_a_wrong_name_is(check, block, code, words):
    outcome = check(block)
    assert (outcome.code, words in " ".join(outcome.stdout.split())) == (code, True)


def test_a_name_may_have_several_hosts_and_ports():
    runtime = Runtime(secrets=["A@API.test,b.test:8443", "A@c.test", "B"])
    assert runtime.bound_secrets == {"A": [("api.test", 443), ("b.test", 8443), ("c.test", 443)]}
    assert (runtime.secret_names, runtime.network) == (["A", "B"], "packages")


@pytest.mark.parametrize(
    ("secrets", "options", "message"),
    [
        (["A@api.test"], {"sandbox": "hf"}, "the hf sandbox has no gate"),
        (["A@api.test"], {"network": "none"}, "cannot reach"),
        (["A@api.test", "A"], {}, "also passed in whole"),
        (["A@localhost:8443"], {}, "the sandbox itself"),
        (["p4ss-word@api.test"], {}, "expected a variable's name"),
        *(([f"A@{host}"], {}, "expected a host") for host in ("", "*.test", "https://a.test", "a.test:0", "p4ss!")),
    ],
)
def test_a_binding_that_cannot_be_kept_is_refused_without_quoting_what_may_be_a_key(secrets, options, message):
    with pytest.raises(UsageError, match=message) as refusal:
        audit_of_page("https://docs.example.test", secrets=secrets, **options)
    assert "p4ss" not in str(refusal.value)


@pytest.mark.parametrize(("value", "message"), [(API_KEY, "B would take A into"), ("two\nlines", "one line of ASCII")])
def test_a_value_that_cannot_be_kept_outside_is_refused(monkeypatch, value, message):
    monkeypatch.setenv("A", value)
    monkeypatch.setenv("B", f"Bearer {API_KEY}")
    with pytest.raises(UsageError, match=message):
        Credentials.from_environment(Runtime(secrets=["A@api.test", "B"]))


@pytest.mark.parametrize(
    ("value", "prefix"), [(API_KEY, "ak_live_"), ("horse-staple-battery-correct-anchor", ""), ("9f" * 16, "")]
)
def test_a_placeholder_has_the_keys_length_and_kind_and_nothing_else_of_it(value, prefix):
    placeholder = BoundSecret("A", value, ()).placeholder
    assert placeholder.startswith(f"{prefix}placeholder") and len(placeholder) == len(value)
    assert placeholder != BoundSecret("B", value, ()).placeholder


def test_a_coding_agent_gets_the_placeholder_from_the_toml(cli, bubblewrap_backend):
    cli.env["ACME_API_KEY"] = API_KEY
    check = {"validation_commands": ["grep -q ^ak_live_placeholder seen"]}
    agent = {"reader": "command", "reader_command": 'echo "$ACME_API_KEY" > seen; echo "$AUDIT_PROMPT"'}
    cli.configure(fence("echo hello", "sh"), check, secrets=["ACME_API_KEY@api.test"], **agent)
    outcome = cli("run", "audit.toml")
    checks = [event["exit_code"] for event in outcome.journey if event.get("actor") == "check" and "exit_code" in event]
    assert checks[-1] == 0
    assert "A placeholder stands in ACME_API_KEY" in outcome.everything
