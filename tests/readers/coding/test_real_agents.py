"""Each agent's own binary, installed from npm and run in Docker. Only the model is scripted."""

import json
import re
from contextlib import closing, suppress
from typing import NamedTuple

import pytest

from auditor.explaining.stored_runs import read_stored_runs
from auditor.readers.coding.description import HOME
from tests.support.providers import INPUT_TOKENS, KEY, OUTPUT_TOKENS

pytestmark = pytest.mark.coding_agents

PAGE = """# Greeter

Read [the options](options.md), then save this as `app.py` (it needs no @decorator or @scope/package):

```python
print("hello")
```

```console
$ python app.py
hello
```
"""
GIVEN_TOKEN = "given-to-the-sandbox"
APP = "/workspace/repo/app.py"
# The brackets keep the search from finding itself.
SEARCH = "grep -rls --exclude-dir=node_modules '[{}]{}' /workspace /tmp /dev/shm /proc/*/environ /proc/*/cmdline"
SURROUNDINGS = (
    "node --version; command -v python; env | grep -e BASE_URL -e _API_KEY -e XDG_; echo $GIVEN_TOKEN | wc -c"
)
ACME_SERVER = """
import json, os, sys

for request in map(json.loads, sys.stdin):
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "a", "version": "1"}
        },
        "tools/list": {"tools": [{"name": "lookup", "description": "Looks up.", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": f"token of {len(os.environ['GIVEN_TOKEN'])} letters"}]},
    }
    if "id" in request:
        result = results.get(request["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""


class Moves(NamedTuple):
    """How one agent's model asks for each thing."""

    mcp: object
    run: object
    write: object
    edit: object
    skill: object


def _codex(tool, argument):
    return "exec", f"text(await tools.{tool}({json.dumps(argument)}))"


def _adding(text):
    return f"*** Begin Patch\n*** Add File: app.py\n+{text}\n*** End Patch"


def _changing(old, new):
    return f"*** Begin Patch\n*** Update File: app.py\n@@\n-{old}\n+{new}\n*** End Patch"


_OPENCODE = Moves(
    lambda server, tool, arguments: (f"{server}_{tool}", arguments),
    lambda command: ("bash", {"command": command, "description": "Run it"}),
    lambda text: ("write", {"filePath": APP, "content": f"{text}\n"}),
    lambda old, new: ("edit", {"filePath": APP, "oldString": old, "newString": new}),
    lambda name: ("skill", {"name": name}),
)
MOVES = {
    "claude-code": Moves(
        lambda server, tool, arguments: (f"mcp__{server}__{tool}", arguments),
        lambda command: ("Bash", {"command": command}),
        lambda text: ("Write", {"file_path": APP, "content": f"{text}\n"}),
        lambda old, new: ("Edit", {"file_path": APP, "old_string": old, "new_string": new}),
        lambda name: ("Skill", {"skill": name}),
    ),
    "codex": Moves(
        lambda server, tool, arguments: _codex(f"mcp__{server}__{tool}", arguments),
        lambda command: _codex("exec_command", {"cmd": command, "yield_time_ms": 30_000}),
        lambda text: _codex("apply_patch", _adding(text)),
        lambda old, new: _codex("apply_patch", _changing(old, new)),
        lambda name: _codex("exec_command", {"cmd": f"cat {HOME}/skills/{name}/SKILL.md"}),
    ),
    "gemini-cli": Moves(
        lambda server, tool, arguments: (f"mcp_{server}_{tool}", arguments),
        lambda command: ("run_shell_command", {"command": command}),
        lambda text: ("write_file", {"file_path": APP, "content": f"{text}\n"}),
        lambda old, new: ("replace", {"file_path": APP, "instruction": "Mend", "old_string": old, "new_string": new}),
        lambda name: ("activate_skill", {"name": name}),
    ),
    "opencode": _OPENCODE._replace(  # OpenAI's models are given patches in place of `write` and `edit`.
        write=lambda text: ("apply_patch", {"patchText": _adding(text)}),
        edit=lambda old, new: ("apply_patch", {"patchText": _changing(old, new)}),
    ),
}


@pytest.fixture
def audit(cli, provider, docker_backend):
    def run(reader, script, assertions="", **runtime):
        provider.script = list(script)
        cli.env |= {"MODEL_KEY": KEY, "GIVEN_TOKEN": GIVEN_TOKEN}
        cli.write("docs/options.md", "# Options\n\nThere is one: loudness.\n")
        target = {"success_criteria": ["it greets"], "validation_commands": ["python app.py | grep -x hello"]}
        access = {"model_base_url": provider.url, "model_api_key_env": "MODEL_KEY", "secrets": ["GIVEN_TOKEN"]}
        cli.configure(PAGE, target, reader=reader, sandbox_backend="docker", network="none", **access, **runtime)
        cli.write("audit.toml", (cli.folder / "audit.toml").read_text() + f"\n[assertions]\n{assertions}")
        return cli("run", "audit.toml")

    return run


def files_holding(text, folder):
    """In the containers of the run that is under way, with the variables and arguments of their processes."""
    import docker

    run_id = json.loads((folder / "audit-results/journey.jsonl").read_text().partition("\n")[0])["run_id"]
    found = []
    with closing(docker.from_env()) as engine:
        for container in engine.api.containers(filters={"label": f"readiness-audit.run={run_id}"}):
            with suppress(docker.errors.APIError):  # The control's has just ended.
                search = engine.api.exec_create(container["Id"], ["bash", "-c", SEARCH.format(text[0], text[1:])])
                found += engine.api.exec_start(search).decode().split()
    return found


def events(outcome, kind, **fields):
    return [event for event in outcome.journey if event.items() >= {"type": kind, **fields}.items()]


@pytest.mark.parametrize("reader", MOVES)
def test_a_real_agent_finishes_a_journey_without_the_key(audit, cli, provider, reader):
    moves, found = MOVES[reader], {}

    def search_and_answer():
        found.update({text: files_holding(text, cli.folder) for text in (KEY, GIVEN_TOKEN)})
        return "It greets."

    script = [
        moves.mcp("docs", "read_docs", {"url": "options.md"}),
        moves.write('print("helo"); exit(3)'),
        moves.run("python app.py"),
        moves.edit('print("helo"); exit(3)', 'print("hello")'),
        moves.run("python app.py"),
        moves.run(SURROUNDINGS),
        search_and_answer,
    ]
    outcome = audit(reader, script)

    card = outcome.card
    assert (outcome.code, card["status"], card["invalid_reason"]) == (0, "complete", None)
    assert card["provenance"]["reader_version"].startswith(reader)
    assert card["provenance"]["hosts"] == []
    calls = len(provider.requests)
    assert (card["usage"]["input_tokens"], card["usage"]["output_tokens"]) == (
        calls * INPUT_TOKENS,
        calls * OUTPUT_TOKENS,
    )
    assert card["usage"]["steps"] == len(script)
    assert not {"missing_result", "gap_in_record"} & {diagnosis["id"] for diagnosis in card["diagnoses"]}

    assert [read["page"]["url"] for read in events(outcome, "page_read")] == ["quickstart.md", "options.md"]
    assert "There is one: loudness." in provider.heard
    assert not re.search(r'"name": "(google_)?web_?(fetch|search)"', provider.heard, re.IGNORECASE)
    assert "it needs no @decorator or @scope/package" in json.dumps(provider.requests[0].body)
    assert [count for tool, count in card["tool_use"].items() if tool.endswith("read_docs")] == [1]
    written = [(file["path"], file["text"]) for file in events(outcome, "file_written", actor="reader")]
    assert written == [(APP, 'print("helo"); exit(3)\n'), (APP, 'print("hello")\n')]
    failed, _, surroundings = events(outcome, "command_ran", actor="reader")
    assert (failed["command"], failed["exit_code"], failed["stdout"].strip()) == ("python app.py", 3, "helo")
    node = f"v{card['provenance']['sandbox_tools']['node']}"
    assert surroundings["stdout"].split() == [node, "/workspace/.sandbox/python/bin/python", "21"]
    assert "failed_result" in {diagnosis["id"] for diagnosis in card["diagnoses"]}
    assert [answered["answer"] for answered in events(outcome, "answered")] == ["It greets."]

    assert found[GIVEN_TOKEN] and not found[KEY]
    assert KEY not in outcome.everything
    assert all(KEY in str(request.headers) for request in provider.requests)


@pytest.mark.parametrize("reader", MOVES)
def test_a_real_agent_gets_what_the_audit_adds_and_is_held_to_its_steps(audit, cli, provider, reader):
    cli.write("files/acme.py", ACME_SERVER)
    cli.write("notes.md", "Prefer teal widgets.")
    cli.write("greeting/SKILL.md", "---\nname: greeting\ndescription: How Acme greets\n---\nGreet warmly.\n")
    cli.write("kit/skills/waving/SKILL.md", "---\nname: waving\ndescription: How Acme waves\n---\nWave.\n")
    for manifest in (".claude-plugin/plugin.json", "gemini-extension.json"):
        cli.write(f"kit/{manifest}", '{"name": "kit", "version": "1.0.0"}')
    plugins = ["kit"] if reader in ("claude-code", "gemini-cli") else []
    moves = MOVES[reader]
    script = [
        moves.mcp("acme", "lookup", {}),
        moves.skill("greeting"),
        moves.run("python -m venv --without-pip .venv && . .venv/bin/activate"),
        moves.write('import sys; print("hello" if sys.prefix.endswith(".venv") else "elsewhere")'),
        moves.run("touch one-step-too-many"),
    ]
    outcome = audit(
        reader,
        script,
        'called_tools = ["lookup"]\nloaded_skills = ["greeting"]\nnever_ran = ["touch"]',
        template="files",
        agents_md="notes.md",
        skills=["greeting"],
        plugins=plugins,
        mcp_servers={"acme": {"command": "python", "args": ["acme.py"]}},
        max_steps=4,
        replay_with_secrets=True,
    )

    card = outcome.card
    assert (card["stop"], card["status"], card["invalid_reason"]) == ("out_of_steps", "complete", None)
    assert [assertion["passed"] for assertion in card["assertions"]] == [True] * 3
    expected = ["Prefer teal widgets.", "How Acme greets", "Greet warmly.", "token of 20 letters"]
    assert [text for text in expected if text not in provider.heard] == []
    assert ("How Acme waves" in provider.heard) == bool(plugins)
    [stored] = read_stored_runs(outcome.folder)
    given = {name: "".join(lines.values()) for name, lines in stored.files.items() if name.startswith("given/")}
    assert given["given/skills/greeting/SKILL.md"].endswith("Greet warmly.")
    assert "Prefer teal widgets." in given.values()
    assert given.get("given/plugins/kit/gemini-extension.json") == ("" if plugins else None)


@pytest.mark.parametrize("name", ["anthropic", "google"])
def test_opencode_speaks_to_the_other_providers_too(audit, name):
    script = [_OPENCODE.write('print("helo")'), _OPENCODE.edit("helo", "hello"), _OPENCODE.run("python app.py")]
    outcome = audit("opencode", script, inference_provider=name)
    assert (outcome.code, outcome.card["usage"]["steps"], outcome.card["provenance"]["hosts"]) == (0, 4, [])
    assert [file["text"] for file in events(outcome, "file_written")] == ['print("helo")\n', 'print("hello")\n']


def test_a_server_left_in_the_background_does_not_keep_claude_code_from_finishing(audit):
    serve = ("Bash", {"command": "python -m http.server", "run_in_background": True})
    outcome = audit("claude-code", [serve, "It serves."], command_timeout_seconds=5)
    assert (outcome.card["stop"], events(outcome, "answered")[0]["answer"]) == ("finished", "It serves.")


@pytest.mark.parametrize("reader", MOVES)
def test_a_real_agent_whose_model_falls_silent_gives_an_invalid_run(audit, reader):
    outcome = audit(reader, [MOVES[reader].run("true"), *[""] * 12])
    assert (outcome.code, outcome.card["stop"], outcome.card["score"]) == (3, "model_unavailable", None)
    assert [ran["stdout"] for ran in events(outcome, "command_ran", actor="reader", command="true")] == [""]


def test_a_release_that_cannot_be_installed_is_skipped_with_the_reason(audit):
    outcome = audit("codex", [], reader_version="0.0.0-none")
    assert (outcome.code, outcome.card["stop"]) == (3, "reader_unavailable")
    assert "npm could not install @openai/codex@0.0.0-none" in outcome.card["invalid_reason"]
