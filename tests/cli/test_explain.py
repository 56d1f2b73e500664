"""`explain`: stored runs of the real agent, and a scripted model that reviews them."""

import json
import re
import shutil

import jsonschema
import pytest
import tomli_w

from tests.support.audits import REPOSITORY, CommandLine, run, write
from tests.support.models import ModelServer, fails, says
from tests.support.replays import block, line_of, saved

pytestmark = pytest.mark.usefixtures("bubblewrap_backend")

PAGE = "# Loud\n\nUse `upper` to shout.\n\n" + block("python", 'print("hello".upper())')
WRONG = "import sys\nprint(sys.argv[1].strip().title())"
AUDIT = {
    "target": {
        "name": "Shout",
        "docs_url": "page.md",
        "task": "Write shout.py, which shouts its argument.",
        "success_criteria": ["it shouts"],
        "validation_commands": [{"run": "python shout.py one", "equals": "ONE"}],
    },
    "runtime": {"network": "none", "sandbox_backend": "bubblewrap"},
    "reference": {"needs": ["upper"], "files": {"shout.py": "import sys\nprint(sys.argv[1].upper())\n"}},
}
JOURNEY = [run("python -c 'print(\"hello\".upper())'"), write("shout.py", WRONG)]
FINISH = ("final_answer", {})


def configure(cli, url, name="audit.toml", target=None, **tables):
    cli.write("page.md", PAGE)
    runtime = AUDIT["runtime"] | ({"model_base_url": url} if url else {}) | tables.pop("runtime", {})
    cli.write(name, tomli_w.dumps(AUDIT | {"target": AUDIT["target"] | (target or {}), "runtime": runtime} | tables))


@pytest.fixture(scope="module")
def stored(tmp_path_factory, bubblewrap_backend):
    """One failed run, and the server of its model."""
    cli = CommandLine(tmp_path_factory.mktemp("stored"))
    with ModelServer() as server:
        server.script(*JOURNEY)
        configure(cli, server.url)
        outcome = cli("run", "audit.toml")
        assert outcome.code == 2
        yield outcome, server, server.requests[-1]["messages"]


@pytest.fixture
def explain(cli, stored):
    outcome, server, _ = stored
    shutil.copytree(outcome.folder, cli.folder / "audit-results")

    def explain(*script, arguments=()):
        server.received.clear()
        server.script(*script)
        return cli("explain", "audit-results", *arguments)

    explain.server = server
    explain.wrote = f"run/journey:{event_of(outcome.journey, 'write_file')}"
    return explain


def event_of(journey, tool):
    return next(event["id"] for event in journey if event.get("tool") == tool and event["step"])


def claim(tool, *evidence, text="It used title.", **more):
    return tool, {"text": text, "evidence": evidence, **more}


def edit(line, *replacement):
    return "try_edit", {"line": line, "replacement": replacement, "reason": "It should work."}


def explanation_in(outcome, number=1):
    stored = json.loads(outcome.read(f"opinions/{number}.json"))
    jsonschema.validate(stored, json.loads((REPOSITORY / "schemas/explanation.schema.json").read_bytes()))
    return stored


def snapshot(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file() and file.name != ".lock"}


def test_a_review_keeps_what_is_cited_tries_each_edit_and_changes_no_result(explain, cli):
    before, line = snapshot(cli.folder), "run/solution/shout.py:2"
    marks = {"found_the_api": False, "called_it_correctly": True, "is_complete": False}
    outcome = explain(
        [("read_record", {"path": "run/journey"}), ("search_records", {"text": "UPPER", "within": "/pages/"})],
        [
            claim("report_cause", explain.wrote, "run/pages/page.md:3", failure=1, cause="reader"),
            claim("report_cause", "run/journey:9999", failure=1, cause="docs", text="No such event."),
            claim("report_cause", "run/pages/page.md:2", failure=1, cause="docs", text="No such text."),
            claim("report_cause", "run/../page.md:1", failure=1, cause="docs", text="No such file."),
            claim("report_cause", failure=1, cause="docs", text="No evidence."),
        ],
        [
            edit(line, "print(sys.argv[1].upper())"),
            edit(line, "print(sys.argv[1].lower())"),
            edit(line, "print('ONE')"),
            edit(line, "sys.exit(0)"),
            edit(line, WRONG.split("\n")[1]),
            edit("run/pages/page.md:3", "Use `upper`, never `title`."),
        ],
        FINISH,
        [claim("report_grade", line, run="run", text="[Bad](http://x.test) <b>\x1b[2J", **marks), FINISH],
    )
    assert outcome.code == 0
    journey, found, *_ = explain.server.results
    assert f"{explain.wrote.rpartition(':')[2]}| write_file" in journey
    assert found.startswith("run/pages/page.md:3| Use `upper`")
    assert "Not reported yet: the grade of run" in explain.server.results[-1]

    said = explanation_in(outcome)
    cause, grade = said["claims"]
    assert (cause["cause"], cause["evidence"][1]["text"], grade["grade"]) == ("reader", "Use `upper` to shout.", marks)
    assert (said["dropped"], said["left_open"], said["usage"]["input_tokens"] > 0) == (4, [], True)
    assert [each["outcome"] for each in said["edits"]] == ["verified", "failed", *["not_tried"] * 4]
    assert "No such" not in outcome.stdout + outcome.read("opinions/1.md")
    verified, _, opinions = outcome.stdout.partition("Opinion: causes")
    assert ("upper())" in verified, "lower())" in verified, "lower())" in opinions) == (True, False, True)
    assert "\x1b" not in outcome.stdout
    assert "\\[Bad\\]" in outcome.read("opinions/1.md")
    assert snapshot(cli.folder).items() >= before.items()
    assert cli("report", "audit-results").code == 2


def test_a_question_resumes_the_agents_own_conversation(explain, stored):
    outcome = explain(
        claim("final_answer", "run/journey:9999"),
        claim("final_answer", explain.wrote, text="I mixed them up."),
        arguments=("Why title?", "--json"),
    )
    assert [each["text"] for each in json.loads(outcome.stdout)["claims"]] == ["I mixed them up."]
    request, original = explain.server.requests[0], stored[2]

    def gist(message):
        calls = [call["function"] for call in message.get("tool_calls", [])]
        return message["role"], re.sub(r"^\[run/journey:\d+\]\n", "", message["content"] or ""), calls

    assert list(map(gist, request["messages"][: len(original)])) == list(map(gist, original))
    assert "Why title?" in request["messages"][-1]["content"]
    assert [tool["function"]["name"] for tool in request["tools"]] == ["read_record", "search_records", "final_answer"]

    again = explain(claim("final_answer", explain.wrote, text="Haste."), arguments=("And why that?",))
    assert [explanation_in(again, number)["claims"][0]["text"] for number in (1, 2)] == ["I mixed them up.", "Haste."]


@pytest.mark.parametrize(
    ("script", "arguments", "words"),
    [
        ([fails(401)], (), "The model could not be used"),
        ([says("Lorem ipsum")] * 9, (), "kept repeating itself"),
        ([FINISH, FINISH], (), "no claim that cites the records"),
        ([claim("final_answer", "page 7")] * 9, ("Why?", "--max-steps", "2"), "used up its steps"),
        ([], ("--max-cost", "0.0001"), "reached the cost cap"),
    ],
)
def test_a_model_that_fails_or_talks_nonsense_changes_nothing(explain, cli, script, arguments, words):
    before = snapshot(cli.folder)
    outcome = explain(*script, arguments=arguments)
    assert (outcome.code, words in outcome.stderr, snapshot(cli.folder) == before) == (3, True, True)


def test_what_was_said_before_a_cap_is_kept_and_the_rest_is_left_open(explain):
    cause = claim("report_cause", explain.wrote, failure=1, cause="reader")
    said = explanation_in(explain(cause, arguments=("--max-steps", "1")))
    assert (len(said["claims"]), said["left_open"]) == (1, ["the grade of run"])
    assert said["stopped_early"] == "The model used up its steps."


def test_a_later_run_takes_the_explanation_away_with_the_run_that_it_was_about(explain, cli):
    explain(claim("final_answer", explain.wrote), arguments=("Why?",))
    cli.write("page.md", PAGE)
    folder = cli("check", "page.md", "--network", "none", "--sandbox", "bubblewrap").folder
    assert [file.parts[-4] for file in folder.rglob("1.json")] == ["previous"]
    assert "Nothing needs a review" in explain().stdout
    assert explain.server.received == []


def test_a_stored_run_cannot_choose_files_of_this_machine_for_a_trial(explain, cli, tmp_path_factory):
    (private := tmp_path_factory.mktemp("private")).joinpath("pyproject.toml").touch()
    journey = cli.folder / "audit-results/journey.jsonl"
    journey.write_text(journey.read_text().replace('"checkout":null', f'"checkout":"{private}"', 1))
    script = [edit("run/solution/shout.py:2", "print(sys.argv[1].upper())"), FINISH, FINISH]
    for number, (arguments, words) in enumerate([((), "with `--base`"), (("--base", "."), "leads outside")], 1):
        [tried] = explanation_in(explain(*script, arguments=arguments), number)["edits"]
        assert (tried["outcome"], words in tried["detail"]) == ("not_tried", True)


def test_an_edit_is_not_verified_by_what_the_trial_itself_puts_right(cli, model_server):
    configure(cli, model_server.url)
    model_server.script([write("shout.py", AUDIT["reference"]["files"]["shout.py"]), run("mv shout.py moved.txt")])
    assert cli("run", "audit.toml").code == 2
    model_server.script(edit("run/solution/shout.py:1", "import sys  # Changed."), FINISH, FINISH)
    [tried] = explanation_in(cli("explain", "audit-results"))["edits"]
    assert (tried["outcome"], "did not happen again" in tried["detail"]) == ("not_tried", True)


def test_an_edit_of_a_page_is_verified_only_if_the_step_then_passes_in_earnest(cli, model_server):
    program = "import sys\nunit = 'stone'\nsys.exit(None if unit == 'kg' else f'no scale for {unit}')"
    page = "# Weigh\n\n" + saved("weigh.py", program) + block("sh", "python weigh.py")
    cli.write("page.md", page)
    checked = cli("check", "page.md", "--network", "none", "--sandbox", "bubblewrap")
    assert [(blame, proven) for blame, proven, _ in checked.findings] == [("undetermined", False)]
    (cli.folder / "page.md").unlink()
    line, command = (f"run/pages/page.md:{line_of(words, page)}" for words in ("'stone'", "python weigh.py"))
    model_server.script(
        [
            edit(line, "unit = 'kg'"),
            edit(line, "unit = 'pound'"),
            edit(line, "sys.exit()"),
            edit(command, "python weigh.py || true"),
            edit(command, "pip install a-guessed-name", "python weigh.py"),
            claim("report_cause", line, failure=1, cause="docs"),
        ],
        FINISH,
    )
    outcome = cli("explain", "audit-results", "--model-base-url", model_server.url)
    edits = explanation_in(outcome)["edits"]
    assert [each["outcome"] for each in edits] == ["verified", "failed", "not_tried", "not_tried", "not_tried"]
    assert ("no scale for pound" in edits[1]["detail"], "may be a guess" in edits[4]["detail"]) == (True, True)
    assert outcome.card == checked.card


def test_a_suite_has_its_changes_ranked_and_its_failed_assertions_asked(cli, model_server):
    questions = {"ran": ["pip list", "python -c *"], "questions": {"pip list": "Why no list?", "ran": "Never asked."}}
    configure(cli, model_server.url, "a.toml", {"name": "a"}, assertions=questions)
    configure(cli, model_server.url, "b.toml", {"name": "b"})
    model_server.by_step(*JOURNEY)
    suite = cli("run", "a.toml", "b.toml", "--workers", "2")
    assert "Why no list?" in suite.read("runs/a-1/report.md")
    journeys = {name: map(json.loads, suite.read(f"runs/{name}/journey.jsonl").splitlines()) for name in ("a-1", "b-1")}
    a, b = (f"{name}/journey:{event_of(journey, 'write_file')}" for name, journey in journeys.items())
    model_server.script(
        [
            claim("report_change", a, "b-1/pages/page.md:3", text="Helps one.", title="One"),
            claim("report_change", a, b, text="Helps both.", title="Both"),
            claim("report_cause", b, failure=1, cause="docs", text="About another run."),
        ],
        *(FINISH, FINISH),
        claim("final_answer", a, text="I forgot."),
    )
    said = explanation_in(cli("explain", "audit-results"))
    assert [(each["text"], each["runs"]) for each in said["claims"]] == [
        ("Helps both.", ["a-1", "b-1"]),
        ("Helps one.", ["a-1"]),
        ("I forgot.", ["a-1"]),
    ]
    assert (said["claims"][-1]["subject"], len(said["left_open"])) == ("a-1: Why no list?", 4)
    assert any(message["role"] == "tool" for message in model_server.requests[-1]["messages"])


def test_a_review_can_name_the_instruction_that_misled_a_coding_agent(cli, model_server):
    cli.write("AGENTS.md", "# Rules\nAlways use title().\n")
    given = {"agents_md": "AGENTS.md", "mcp_servers": {"acme": {"command": "acme-mcp"}}}
    configure(cli, None, runtime={"reader": "command", "reader_command": "true", **given})
    journey = cli("run", "audit.toml").journey
    (cli.folder / "AGENTS.md").unlink()
    check = next(f"run/journey:{e['id']}" for e in journey if e["type"] == "check_ran" and e["sandbox"] == "reader")
    model_server.script(
        ("search_records", {"text": "acme-mcp"}),
        [claim("report_configuration", check), claim("report_configuration", check, "run/given/AGENTS.md:2")],
        *(FINISH, FINISH),
    )
    said = explanation_in(cli("explain", "audit-results", "--model-base-url", model_server.url))
    assert model_server.results[0].startswith("run/given/mcp_servers.json:3|")
    assert ([each["evidence"][1]["text"] for each in said["claims"]], said["dropped"]) == (["Always use title()."], 1)
